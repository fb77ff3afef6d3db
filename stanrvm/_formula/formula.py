"""A formula's response and its terms: the kernel's, linear(), offset() and group terms."""

import ast
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._support import limits
from .._support.errors import RVMTypeError, RVMValueError
from . import algebra
from .expression import Expression
from .syntax import Parser, Token, tokenize

Term = tuple[Expression, ...]


@dataclass(frozen=True)
class Grouped:
    """What differs between the groups of one factor, which is a product of variables."""

    factor: Term
    has_intercept: bool
    slopes: tuple[Term, ...]
    is_correlated: bool


@dataclass(frozen=True)
class Formula:
    """A parsed formula. Each term is a product of variables."""

    text: str
    response: Expression
    #: The kernel's, and those inside linear().
    terms: tuple[Term, ...]
    linear: tuple[Term, ...]
    groups: tuple[Grouped, ...]
    #: What each offset() holds. Their sum is added to the linear predictor.
    offsets: tuple[Expression, ...]
    #: Columns that came in through `.` and were never named.
    implied: frozenset[str]
    #: Every column that the text names, even to remove it.
    named: tuple[str, ...]
    #: Those of the noise's own formula.
    noise: tuple[Term, ...] = ()

    @property
    def variables(self) -> list[Expression]:
        """The variables that make feature columns."""
        slopes = (term for group in self.groups for term in group.slopes)
        return variables_of((*self.terms, *self.linear, *slopes, *self.noise))

    @property
    def factors(self) -> list[Term]:
        return list(dict.fromkeys(group.factor for group in self.groups))

    @property
    def group_columns(self) -> list[str]:
        return columns_of(variables_of(self.factors))

    @property
    def input_columns(self) -> list[str]:
        """The columns that a prediction needs."""
        return columns_of((*self.variables, *self.offsets, *variables_of(self.factors)))


def variables_of(terms: Iterable[Term]) -> list[Expression]:
    return list(dict.fromkeys(variable for term in terms for variable in term))


def columns_of(variables: Iterable[Expression]) -> list[str]:
    return list(dict.fromkeys(name for variable in variables for name in variable.columns))


def label_of(term: Term) -> str:
    return ":".join(variable.label for variable in term)


def needed_columns(
    variables: Sequence[Expression], offsets: Sequence[Expression], *, keeps_missing: bool
) -> list[str]:
    """The columns in which a missing value rules a row out.

    Nothing can stand in for an offset.
    """
    needing = offsets if keeps_missing else (*variables, *offsets)
    return list(dict.fromkeys(name for variable in needing for name in variable.needed))


def parse(text: Any, columns: Sequence[str], reserved: Collection[str] = ()) -> Formula:
    """Read `text`.

    `.` stands for `columns` less the response's, `reserved`, those that make groups and those
    inside linear(). Inside linear() it leaves out the columns that are named outside.
    """
    if not isinstance(text, str):
        raise RVMTypeError(
            f"formula must be text such as 'y ~ x1 + x2', not {type(text).__name__}."
        )
    if len(text) > limits.FORMULA_LENGTH:
        raise RVMValueError(
            f"The formula is over {limits.FORMULA_LENGTH:,} characters long. "
            "Write 'y ~ .' for all the columns."
        )
    tokens = tokenize(text)
    tildes = [i for i, token in enumerate(tokens) if token.text == "~"]
    if len(tildes) != 1 or tildes[0] in (0, len(tokens) - 1):
        raise RVMValueError(
            f"The formula {text!r} needs a response, one '~' and features, as in 'y ~ x1 + x2'."
        )
    response = _expression(tokens[: tildes[0]], text, columns, is_response=True)
    reader = _Reader(text, columns)
    words = reader.words(tokens[tildes[0] + 1 :], is_outermost=True)
    outside = columns_of(reader.by_symbol.values())
    offsets = tuple(dict.fromkeys(map(reader.variable, reader.held("offset"))))
    groups = tuple(group for held in reader.held("groups") for group in reader.grouped(held))
    taken = {*response.columns, *reserved, *columns_of(v for g in groups for v in g.factor)}
    inside = [reader.words(held) for held in reader.held("linear")]
    named = columns_of((response, *reader.by_symbol.values()))
    dot = [name for name in columns if name not in {*taken, *outside}] if inside else []
    linear = {frozenset(t): t for part in inside for t in reader.terms(part, dot)}
    taken.update(columns_of(variables_of(linear.values())))
    formula = Formula(
        text,
        response,
        reader.terms(words, [name for name in columns if name not in taken], is_outermost=True),
        tuple(sorted(linear.values(), key=len)),
        groups,
        offsets,
        frozenset(columns) - {*named, *reserved},
        tuple(named),
    )
    if "." in words and not (formula.terms or formula.linear or formula.groups):
        raise RVMValueError(f"The formula {text!r} leaves no feature to learn from.")
    _check(formula)
    return formula


def with_noise_terms(
    formula: Formula, text: str, columns: Sequence[str], reserved: Collection[str]
) -> Formula:
    """Add the noise's terms to a formula.

    `text` is a formula with no response, such as '~ x + g'.
    """
    reader, right = _Reader(text, columns), tokenize(text)[1:]
    if not right or any(t.text in ("|", "~", "offset") for t in right):
        raise RVMValueError(
            f"noise={text!r} must be '~' and some terms, as in '~ x + g', with no offset or "
            "group term."
        )
    words = reader.words(right)
    dot = [name for name in columns if name not in {*formula.response.columns, *reserved}]
    named = (*formula.named, *columns_of(reader.by_symbol.values()))
    longer = replace(formula, noise=reader.terms(words, dot), named=named)
    _check(longer)
    return longer


def _check(formula: Formula) -> None:
    response = formula.response
    for name in response.outcome_columns:
        if name in formula.input_columns:
            raise RVMValueError(
                f"Column {name!r} is the response, so it cannot be a feature too."
            )
    in_kernel = set(map(frozenset, formula.terms))
    if both := [term for term in formula.linear if frozenset(term) in in_kernel]:
        raise RVMValueError(
            f"{label_of(both[0])!r} is both inside linear() and outside, where the kernel "
            "could take any share of its coefficient. Keep one of the two."
        )
    effects = [
        (label_of(term) or "1", label_of(group.factor))
        for group in formula.groups
        for term in (*[()] * group.has_intercept, *group.slopes)
    ]
    if twice := [effect for k, effect in enumerate(effects) if effect in effects[:k]]:
        raise RVMValueError(
            "The formula has the group term ({} | {}) twice. A slope alone is written "
            "(0 + x | g).".format(*twice[0])
        )


def _source(tokens: list[Token], text: str) -> str:
    return text[tokens[0].start : tokens[-1].start + len(tokens[-1].text)]


def _expression(
    tokens: list[Token], text: str, columns: Collection[str], *, is_response: bool = False
) -> Expression:
    source = _source(tokens, text)
    tree = Parser(tokens, source, columns, is_response).tree()
    return Expression(tree.id if isinstance(tree, ast.Name) else source, tree)


class _Reader:
    """Gives each variable a plain symbol, so that formulaic evaluates nothing."""

    def __init__(self, text: str, columns: Collection[str]) -> None:
        self.text, self.columns = text, columns
        self.by_symbol: dict[str, Expression] = {}
        self._symbols: dict[str, str] = {}
        #: For the symbol of each offset(), linear() or group term: which, and what it holds.
        self._special: dict[str, tuple[str, list[Token]]] = {}

    def held(self, kind: str) -> list[list[Token]]:
        return [tokens for function, tokens in self._special.values() if function == kind]

    def variable(self, tokens: list[Token]) -> Expression:
        return self.by_symbol[self._symbol(_expression(tokens, self.text, self.columns))]

    def _symbol(self, variable: Expression) -> str:
        symbol = self._symbols.setdefault(ast.dump(variable.tree), f"v{len(self._symbols)}")
        self.by_symbol.setdefault(symbol, variable)
        return symbol

    def words(self, tokens: list[Token], *, is_outermost: bool = False) -> list[str]:
        words: list[str] = []
        start = 0
        while start < len(tokens):
            token, end = tokens[start], start + 1
            if token.kind in ("name", "quoted"):
                end = _end_of_call(tokens, end)
                if is_outermost and token.text in ("offset", "linear") and end > start + 1:
                    words.append(self._set_aside(token.text, tokens[start + 2 : end - 1]))
                else:
                    words.append(self._symbol(self.variable(tokens[start:end])))
            elif is_outermost and _bars(held := _bracketed(tokens, start)):
                words.append(self._set_aside("groups", held))
                end = start + len(held) + 2
            elif token.text in ("0", "1", ".", *algebra.OPERATORS) or (
                token.text.isdecimal() and words[-1:] in (["^"], ["**"])
            ):
                words.append(token.text)
            else:
                raise RVMValueError(
                    f"The formula {self.text!r} has {token.text!r} between its terms. "
                    + (_OF_BARS if token.text == "|" else _OF_ARITHMETIC)
                )
            start = end
        return words

    def _set_aside(self, kind: str, tokens: list[Token]) -> str:
        if not tokens:
            example = "log(exposure)" if kind == "offset" else "age + sex"
            raise RVMValueError(f"{kind}() needs a term, as in {kind}({example}).")
        symbol = f"s{len(self._special)}"
        self._special[symbol] = kind, tokens
        return symbol

    def terms(
        self, words: list[str], dot: Sequence[str], *, is_outermost: bool = False
    ) -> tuple[Term, ...]:
        """The parsed terms, less any that were set aside, each of which must be a term of its
        own.
        """
        symbols = [self._symbol(Expression.of_column(n)) for n in dot] if "." in words else []
        products, has_intercept = algebra.expand(words, symbols, self.text)
        if not has_intercept:
            raise RVMValueError(
                f"The formula {self.text!r} removes the intercept, but the model always has "
                "one. Outside linear(), every level of a category gets a column in any case."
            )
        for symbol, (kind, _) in self._special.items() if is_outermost else ():
            if [term for term in products if symbol in term] != [[symbol]]:
                title = "group term" if kind == "groups" else f"{kind}()"
                raise RVMValueError(
                    f"In the formula {self.text!r}, each {title} must be a term of its own, "
                    f"added with +. Put any sign or product inside it, as in {_INSIDE[kind]}."
                )
        return self._terms([term for term in products if term[0] not in self._special])

    def _terms(self, products: list[list[str]]) -> tuple[Term, ...]:
        return tuple(tuple(self.by_symbol[symbol] for symbol in term) for term in products)

    def grouped(self, tokens: list[Token]) -> list[Grouped]:
        """Make the group terms from what the brackets of (left | right) or (left || right)
        hold.
        """
        bars, written = _bars(tokens), f"({_source(tokens, self.text)})"
        left, right = tokens[: bars[0]], tokens[bars[-1] + 1 :]
        sides = [self.words(side) for side in (left, right)] if left and right else []
        if not sides or bars[-1] - bars[0] > 1 or "." in sides[0] + sides[1]:
            raise RVMValueError(f"Cannot read the group term {written}. {_OF_BARS}")
        slopes, has_intercept = algebra.expand(sides[0], [], self.text)
        factors = self._terms(algebra.expand(sides[1], [], self.text)[0])
        if not factors or not (slopes or has_intercept):
            raise RVMValueError(f"The group term {written} is empty. {_OF_BARS}")
        return [
            Grouped(factor, has_intercept, self._terms(slopes), len(bars) == 1)
            for factor in factors
        ]


_OF_BARS = "A group term stands by itself, in brackets: + (1 | g), (1 | a/b) or (x | g)."
_OF_ARITHMETIC = (
    "Put arithmetic inside I(), and backticks round a column name that is a number or has "
    "symbols."
)
_INSIDE = {"offset": "offset(-2 * log(t))", "linear": "linear(a * b)", "groups": "(1 | a:b)"}


def _bracketed(tokens: list[Token], position: int) -> list[Token]:
    """What the brackets that open at `position` hold, if any do."""
    depth = 0
    for end in range(position, len(tokens)):
        if (depth := depth + tokens[end].nesting) <= 0:
            return tokens[position + 1 : end]
    return []


def _bars(tokens: list[Token]) -> list[int]:
    """The positions of each | that is in no bracket."""
    depth, found = 0, []
    for position, token in enumerate(tokens):
        depth += token.nesting
        if token.text == "|" and not depth:
            found.append(position)
    return found


def _end_of_call(tokens: list[Token], position: int) -> int:
    """The position after the brackets that open at `position`, if any do."""
    depth = 0
    while position < len(tokens) and (depth or tokens[position].text == "("):
        depth += tokens[position].nesting
        position += 1
    return position
