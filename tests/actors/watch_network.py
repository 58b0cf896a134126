"""Run a command in an empty network namespace whose only way out is a counted dead end."""

import contextlib
import json
import socket
import subprocess
import sys
import time

import psutil

SETUP = """
link set lo up
link add out type veth peer name nowhere
link set out addrgenmode none
link set nowhere addrgenmode none
addr add 192.0.2.2/24 dev out
link set out up
link set nowhere up
route add default via 192.0.2.1
"""


def packets_sent():
    return psutil.net_io_counters(pernic=True)["out"].packets_sent


def main():
    assert list(psutil.net_if_stats()).count("eth0") == 0, "run this under unshare -n"
    subprocess.run(["ip", "-batch", "-"], input=SETUP.lstrip(), text=True, check=True)
    addresses, job = set(), subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
    while job.poll() is None:
        with contextlib.suppress(psutil.Error):
            addresses |= {
                end.ip for c in psutil.net_connections() for end in (c.laddr, c.raddr) if end
            }
        time.sleep(0.1)
    assert job.returncode == 0
    by_job = packets_sent()
    # The counter must see a packet to this namespace's own dead end.
    with socket.socket(type=socket.SOCK_DGRAM) as control:
        control.sendto(b"x", ("192.0.2.1", 9))
    time.sleep(0.2)
    seen = {"packets_by_job": by_job, "packets_by_control": packets_sent() - by_job}
    print(json.dumps(seen | {"addresses": sorted(addresses)}))


if __name__ == "__main__":
    main()
