"""From text to sqlglot's trees. Nothing here knows the table."""

import re
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.dialects.postgres import Postgres
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokens import Token, TokenType

from schemas.errors import InputError
from screen.database.sql.windows import as_column

MAX_CHARACTERS = 200_000
# Columns, operators and functions. The values in a list after IN are not counted.
MAX_PARTS = 600
_SHOWN_CHARACTERS = 80
_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET)
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_DIALECT = Postgres()


@dataclass(frozen=True)
class Item:
    """One expression of a list. Its `name` is its text, or what follows AS."""

    tree: exp.Expr
    name: str
    is_named: bool = False
    descending: bool = False


def parse_expression(text: str) -> exp.Expr:
    return _tree(_tokens(text), text)


def parse_columns(text: str) -> list[Item]:
    items = []
    for tokens in _split_at_commas(_tokens(text)):
        if len(tokens) > 2 and tokens[-2].token_type == TokenType.ALIAS:
            items.append(Item(_tree(tokens[:-2], text), tokens[-1].text, is_named=True))
        else:
            items.append(Item(_tree(tokens, text), _text_of(tokens, text)))
    return items


def parse_sort_keys(text: str) -> list[Item]:
    return [_sort_key(tokens, text) for tokens in _split_at_commas(_tokens(text))]


def shown(text: str) -> str:
    """A user's expression, short enough for a message."""
    return repr(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…")


def _sort_key(tokens: list[Token], text: str) -> Item:
    descending = tokens[-1].token_type == TokenType.DESC
    if len(tokens) > 1 and tokens[-1].token_type in (TokenType.ASC, TokenType.DESC):
        tokens = tokens[: -2 if tokens[-2].token_type == TokenType.COLON else -1]
    tree = _tree(tokens, text)
    # In `-a + b` the minus belongs to the first term, and not to the whole key.
    if tokens[0].token_type == TokenType.DASH and not isinstance(tree, exp.Add | exp.Sub):
        tokens = tokens[1:]
        tree = _tree(tokens, text)
        descending = not descending
    return Item(tree, _text_of(tokens, text), descending=descending)


def _tokens(text: str) -> list[Token]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"an expression has at most {MAX_CHARACTERS:,} characters")
    try:
        tokens = _DIALECT.tokenize(text)
    except SqlglotError:
        raise _unreadable(text, "a quotation mark is not closed") from None
    if any(token.comments or token.token_type == TokenType.SEMICOLON for token in tokens):
        raise _unreadable(text, "give one expression, without comments")
    if any("−" in token.text and token.token_type == TokenType.VAR for token in tokens):
        raise _unreadable(text, "write a minus as the keyboard's -")
    if not tokens:
        raise _unreadable(text, "it is empty")
    return tokens


def _split_at_commas(tokens: list[Token]) -> list[list[Token]]:
    items: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)
        if depth == 0 and token.token_type == TokenType.COMMA:
            items.append([])
        else:
            items[-1].append(token)
    return [item for item in items if item]


def _tree(tokens: list[Token], text: str) -> exp.Expr:
    too_long = InputError(
        f"an expression has at most {MAX_PARTS} parts: for many values, write `column in (1, 2, 3)`"
    )
    try:
        (tree,) = _DIALECT.parser().parse_into(exp.Condition, tokens, text)
    except ParseError as error:
        word = error.errors[0].get("highlight") if error.errors else None
        raise _unreadable(text, f"it goes wrong at {word!r}" if word else "") from None
    except RecursionError:
        raise too_long from None
    if tree is None:
        raise _unreadable(text, "it is empty")
    for literal in tree.find_all(exp.Literal):
        if literal.is_number and not _NUMBER.fullmatch(literal.this):
            raise _unreadable(text, f"{literal.this} is not a number")
    parts = (
        node
        for node in tree.walk()
        if not isinstance(node, exp.Literal | exp.Identifier | exp.Neg | exp.Pos)
    )
    if sum(1 for _ in parts) > MAX_PARTS:
        raise too_long
    return tree.transform(as_column, copy=False)


def _text_of(tokens: list[Token], text: str) -> str:
    return text[tokens[0].start : tokens[-1].end + 1]


def _unreadable(text: str, cause: str) -> InputError:
    return InputError(f"cannot read {shown(text)} as SQL{': ' if cause else ''}{cause}")
