# A RayJob for the KubeRay operator. Build the image from the checkout, with
# `pip install ".[s3]" "ray[default]"`, and put the bucket's keys in the secret.
# authOptions needs KubeRay 1.6, which then makes Ray's token and gives it to every container.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: pahscreen
spec:
  entrypoint: pahscreen run --max-hexagons 15 --address auto --out s3://YOUR-BUCKET/benzenoids.pahdb
  shutdownAfterJobFinishes: true
  # A second try resumes the first.
  backoffLimit: 2
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        spec:
          containers:
            - name: head
              image: YOUR-REGISTRY/pahscreen:latest
              envFrom: [{secretRef: {name: pahscreen-s3}}]
              resources:
                limits: {cpu: "2", memory: 4Gi}
    workerGroupSpecs:
      - groupName: workers
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: YOUR-REGISTRY/pahscreen:latest
                envFrom: [{secretRef: {name: pahscreen-s3}}]
                resources:
                  limits: {cpu: "16", memory: 20Gi}
