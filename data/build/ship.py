"""A simulated ship: three coupled, damped oscillators driven by irregular waves.

The constants are plausible for a small vessel, but describe no real hull.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import write_lines

GRAVITY = 9.81
SPEED = 4.0  # m/s
LENGTH = 60.0  # m
DRAUGHT = 3.5  # m
STEP = 0.5  # seconds between rows
SUBSTEPS = 4  # integration steps per row
WARM_UP = 400  # rows discarded while the start from rest dies away
CHANGE = 60.0  # seconds that one sea takes to give way to the next
WAVES = 1000  # sinusoids in a sea

# Roll (rad), pitch (rad), heave (m).
NATURAL = 2 * np.pi / np.array([10.0, 5.0, 5.8])  # rad/s
DAMPING = np.array([0.06, 0.18, 0.2])  # share of critical
NOISE = np.array([np.radians(0.04), np.radians(0.015), 0.008])


class Sea(NamedTuple):
    height: float  # significant wave height, m
    period: float  # at the spectrum's peak, s
    heading: float  # degrees: 90 is a beam sea, 180 a head sea


SWELL = Sea(height=2.0, period=11.0, heading=140.0)
WIND_SEA = Sea(height=3.0, period=6.5, heading=100.0)


def excitation(sea: Sea, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The roll, pitch and heave towards which the waves push the hull, shaped [time, 3]."""
    peak = 2 * np.pi / sea.period
    # Jittered, because evenly spaced frequencies would make the sea repeat itself.
    omega = peak * (0.6 + 2.4 * (np.arange(WAVES) + rng.random(WAVES)) / WAVES)
    width = np.where(omega < peak, 0.07, 0.09)
    jonswap = omega**-5 * np.exp(-1.25 * (peak / omega) ** 4)
    jonswap *= 3.3 ** np.exp(-0.5 * ((omega / peak - 1) / width) ** 2)
    amplitude = sea.height / 4 * np.sqrt(2 * jonswap / jonswap.sum())

    wavenumber = omega**2 / GRAVITY
    heading = np.radians(rng.normal(sea.heading, 15.0, WAVES))
    encounter = omega - wavenumber * SPEED * np.cos(heading)
    # Short waves fade before they reach the keel.
    elevation = amplitude * np.exp(-wavenumber * DRAUGHT + 2j * np.pi * rng.random(WAVES))
    # They also cancel out along the hull.
    elevation *= np.exp(-((wavenumber * LENGTH * np.cos(heading)) ** 2) / 24)
    slope = 1j * wavenumber * elevation
    push = np.stack([slope * np.sin(heading), slope * np.cos(heading), elevation], axis=1)
    return sum(
        np.outer(np.exp(1j * w * times), p).real for w, p in zip(encounter, push, strict=True)
    )


def derivative(state: np.ndarray, push: np.ndarray) -> np.ndarray:
    position, velocity = state
    roll, pitch, heave = position
    restoring = np.array(
        [
            roll * (1 - 1.2 * roll**2 + 0.08 * heave),  # softens with heel, varies with heave
            pitch + 0.008 * heave,
            heave + 2.0 * pitch,
        ]
    )
    drag = 2 * DAMPING * NATURAL * velocity
    drag[0] += 0.6 * velocity[0] * abs(velocity[0])  # eddies at the bilge keels
    return np.array([velocity, NATURAL**2 * (push - restoring) - drag])


def integrate(push: np.ndarray, dt: float) -> np.ndarray:
    """Fourth-order Runge-Kutta from rest, with `push` sampled every half step."""
    state = np.zeros((2, 3))
    positions = []
    for start, middle, end in zip(push[:-1:2], push[1::2], push[2::2], strict=True):
        positions.append(state[0])
        k1 = derivative(state, start)
        k2 = derivative(state + dt / 2 * k1, middle)
        k3 = derivative(state + dt / 2 * k2, middle)
        k4 = derivative(state + dt * k3, end)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return np.array(positions)


def simulate(rows: int, seed: int, change_at: int | None = None) -> list[str]:
    """CSV lines for a voyage in the swell, which turns into the wind sea from row `change_at`."""
    rng = np.random.default_rng(seed)
    dt = STEP / SUBSTEPS
    times = np.arange(-2 * SUBSTEPS * WARM_UP, 2 * SUBSTEPS * rows + 1) * dt / 2
    push = excitation(SWELL, times, rng)
    if change_at is not None:
        share = np.clip((times - change_at * STEP) / CHANGE, 0, 1)[:, None]
        # Independent seas add in energy, hence the roots.
        push = np.sqrt(1 - share) * push + np.sqrt(share) * excitation(WIND_SEA, times, rng)
    motion = integrate(push, dt)[::SUBSTEPS][WARM_UP:] + rng.normal(0, NOISE, (rows, 3))
    motion[:, :2] = np.degrees(motion[:, :2])
    return ["time,roll,pitch,heave"] + [
        f"{row * STEP:g},{roll:z.2f},{pitch:z.2f},{heave:z.3f}"
        for row, (roll, pitch, heave) in enumerate(motion)
    ]


def build(out: Path) -> None:
    write_lines(out / "ship.csv", simulate(12_000, seed=1))
    write_lines(out / "ship-changing-sea.csv", simulate(8_000, seed=2, change_at=2_000))
