"""Purchase World (Niimi 2026, arXiv:2605.07199): a year of simulated shoppers whose hidden traits are known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from flygate.lab.energy import Floats

Bits = NDArray[np.bool_]

DAYS = 365
SPLITS = {"train": slice(0, 305), "validation": slice(305, 335), "test": slice(335, DAYS)}
ACTIONS = ("sale1", "sale2", "campaign", "coupon", "push")
LAGGED = ("visit", "purchase", "coupon", "campaign", "push")
LAGS = (1, 2, 3, 4)

_STORE_SHARES = (0.20, 0.15, 0.13, 0.12, 0.10, 0.08, 0.07, 0.06, 0.05, 0.04)
_NEVER = 999


@dataclass(frozen=True)
class Panel:
    """Arrays are indexed by day, then by consumer."""

    feature_names: tuple[str, ...]
    features: Bits  # What is known in the morning.
    actions: Bits  # What the shop does that day, in the order of ACTIONS.
    outcomes: dict[str, Bits]
    traits: dict[str, Floats]  # alpha: sensitivity to price; beta: appetite; gamma: response to promotion.


def simulate(consumers: int = 1024) -> Panel:
    """The draws come in the published order, so that 1,024 consumers give the published panel."""
    rng = np.random.RandomState(42)
    store = rng.choice(len(_STORE_SHARES), consumers, p=_STORE_SHARES)
    age = rng.randint(20, 70, consumers)
    income = rng.lognormal(6, 0.5, consumers)
    loyal = rng.binomial(1, 0.3, consumers)
    rich = _standardised(income)
    old = _standardised(age)
    alpha = 2 + rng.normal(0, 0.3, consumers) - 0.6 * rich - 0.4 * old
    gamma = 1 + rng.normal(0, 0.15, consumers) + 0.6 * loyal
    beta = rng.normal(0, 0.3, consumers) + 0.5 * rich + 0.4 * old + 0.5 * loyal

    dates = np.datetime64("2025-01-01") + np.arange(DAYS)[:, None]
    month = dates.astype("datetime64[M]").astype(int) % 12
    weekday = (dates.astype(int) + 3) % 7
    sale1 = weekday == 6
    sale2 = month % 3 == 2
    campaign = _campaigns(rng)[:, store]
    coupon = rng.binomial(1, np.where(loyal, 0.18, 0.12), (DAYS, consumers))
    push = rng.binomial(1, 0.25, (consumers, DAYS)).T
    discount = 0.05 * sale1 + 0.03 * sale2 + 0.05 * campaign + coupon * np.where(loyal, 0.01, 0.025)
    utilities = (
        -0.3 + beta + gamma * (1.2 * campaign + 0.8 * coupon + 0.6 * push) + 0.1 * loyal,
        -1 + beta + alpha * discount + 0.3 * loyal,
    )
    outcomes, gaps = _live(rng, utilities)

    quintile = np.searchsorted(np.quantile(income, [0.2, 0.4, 0.6, 0.8]), income)
    columns = {**_one_hot("store", store, 10), "loyal": loyal, **_one_hot("age", age // 10 - 2, 5)}
    columns |= _one_hot("income", quintile, 5) | _one_hot("month", month, 12) | _one_hot("weekday", weekday, 7)
    columns |= {f"{name} within {days}": gaps[name] <= days for name in outcomes for days in (7, 14, 30)}
    totals = {name: happened.cumsum(axis=0) - happened for name, happened in outcomes.items()}
    columns |= {f"{name} count {least}": totals[name] >= least for name in outcomes for least in (5, 10, 30)}
    history = {**outcomes, "coupon": coupon, "campaign": campaign, "push": push}
    columns |= {f"{name} lag {n}": np.pad(history[name][:-n], ((n, 0), (0, 0))) for n in LAGS for name in LAGGED}
    return Panel(
        feature_names=tuple(columns),
        features=_stack(*columns.values()),
        actions=_stack(sale1, sale2, campaign, coupon, push),
        outcomes=outcomes,
        traits={"alpha": alpha, "beta": beta, "gamma": gamma},
    )


def _standardised(values: NDArray[np.number]) -> Floats:
    return np.asarray((values - values.mean()) / values.std(ddof=1))


def _campaigns(rng: np.random.RandomState) -> Bits:
    running = np.zeros((DAYS, len(_STORE_SHARES)), bool)
    for day in range(DAYS):
        if rng.random_sample() < 0.15 and running[day].sum() < 3:
            running[day : day + 3, rng.choice(np.flatnonzero(~running[day]))] = True
    return running


def _live(rng: np.random.RandomState, utilities: tuple[Floats, Floats]) -> tuple[dict[str, Bits], dict[str, Floats]]:
    """Draw each day's outcomes. A recent visit or purchase makes the next one less likely."""
    shape = utilities[0].shape
    satiety = {"visit": (0.3, 30), "purchase": (0.8, 60)}
    outcomes = {name: np.zeros(shape, bool) for name in satiety}
    gaps = {name: np.full((DAYS + 1, shape[1]), float(_NEVER)) for name in satiety}
    for day in range(DAYS):
        for utility, (name, (depth, span)) in zip(utilities, satiety.items(), strict=True):
            gap = gaps[name][day]
            drive = utility[day] - depth * (1 - np.minimum(gap, span) / span) + 0.1 * rng.gumbel(size=shape[1])
            outcomes[name][day] = rng.binomial(1, expit(drive))
            gaps[name][day + 1] = np.where(outcomes[name][day], 0, gap + 1)
    return outcomes, {name: gap[:DAYS] for name, gap in gaps.items()}


def _one_hot(name: str, values: NDArray[np.integer], levels: int) -> dict[str, NDArray[np.generic]]:
    return {f"{name} {level}": values == level for level in range(levels)}


def _stack(*columns: NDArray[np.generic]) -> Bits:
    return np.stack(np.broadcast_arrays(*(column.astype(bool) for column in columns)), axis=-1)
