"""The controls and the live plots."""

from __future__ import annotations

from collections import deque

import numpy as np
import viser

from ...policy.rates import RateRange

HISTORY_S = 8.0
_AXES = {"Forward [m/s]": 1.0, "Left [m/s]": 0.5, "Turn [rad/s]": 1.0}


class Panel:
    """Viser calls back on its own threads, so buttons only leave their names in ``requests``."""

    def __init__(self, server: viser.ViserServer, policies: list[str]) -> None:
        gui = server.gui
        gui.configure_theme(control_layout="fixed", control_width="large", show_share_button=False, show_logo=False)
        self.requests: deque[str] = deque()
        self.policy = gui.add_dropdown("Policy", policies)
        self.status = gui.add_text("Status", "Loading", disabled=True)
        self._sliders = [gui.add_slider(label, -limit, limit, 0.05, 0.0) for label, limit in _AXES.items()]
        self.budget = gui.add_slider("Budget [Hz]", 1.0, 50.0, 0.1, 10.0, visible=False)
        for name in ("Stop", "Push", "Reset"):
            gui.add_button(name).on_click(lambda _, name=name: self.requests.append(name))
        self._samples: deque[tuple[float, ...]] = deque()

        def plot(title: str, *lines: tuple[str, str, bool]) -> viser.GuiUplotHandle:
            series = [
                {"label": label, "stroke": color, "dash": (5, 4) if dashed else ()} for label, color, dashed in lines
            ]
            data = (np.zeros(1),) * (1 + len(lines))
            scales = {"x": {"time": False}}
            return gui.add_uplot(data, ({"label": "s"}, *series), title=title, scales=scales, height=150)

        self._speed = plot("Speed [m/s]", ("command", "gray", True), ("robot", "royalblue", False))
        self._rate = plot("Control rate [Hz]", ("decisions", "darkorange", False))

    def start(self, components: int) -> None:
        """Shows the sliders for a command of that many components, and sets off at a walking pace."""
        shown = {0: (), 2: (0, 2), 3: (0, 1, 2)}[components]
        for index, (slider, value) in enumerate(zip(self._sliders, (0.5, 0.0, 0.3), strict=True)):
            slider.visible, slider.value = index in shown, value
        self._speed.visible = bool(components)
        self._samples.clear()

    def offer_budget(self, rates: RateRange | None, hz: float | None) -> None:
        """Shows the budget's slider, if the policy is adaptive."""
        self.budget.visible = rates is not None
        if rates is not None and hz is not None:
            self.budget.min, self.budget.max, self.budget.value = rates.lowest, rates.highest, min(hz, rates.highest)

    def stop(self) -> None:
        for slider in self._sliders:
            slider.value = 0.0

    def command(self) -> list[float]:
        return [slider.value for slider in self._sliders if slider.visible]

    def record(self, time: float, command: float, speed: float, rate: float) -> None:
        self._samples.append((time, command, speed, rate))
        while self._samples[0][0] < time - HISTORY_S:
            self._samples.popleft()

    def draw(self) -> None:
        time, command, speed, rate = np.array(self._samples).T
        self._speed.data, self._rate.data = (time, command, speed), (time, rate)
