"""The extension's window."""

from collections.abc import Callable
from pathlib import Path

import omni.ext
import omni.ui as ui
import omni.usd

from ...common.errors import UserError
from ...common.shipped import shipped
from ...isaac.registry import installed_tasks
from . import launcher


class ActionLabExtension(omni.ext.IExt):
    def on_startup(self, ext_id: str) -> None:
        self._launcher = launcher.Launcher(Path.home() / "actionlab")
        self._window = ui.Window("actionlab", width=420, height=300)
        missing = launcher.missing_requirements()
        with self._window.frame, ui.VStack(spacing=6, height=0):
            robot = self._choice("Robot", list(shipped("robot")))
            self._button("Add to stage", lambda: launcher.add_robot(omni.usd.get_context().get_stage(), robot()))
            if missing is None:
                task = self._choice("Task", list(installed_tasks()))
                presets, checkpoint = self._field("Presets"), self._field("Checkpoint")
                with ui.HStack(spacing=6):
                    self._button("Train", lambda: self._launcher.start(launcher.command("train", task(), presets())))
                    self._button(
                        "Play", lambda: self._launcher.start(launcher.command("play", task(), "", checkpoint()))
                    )
                    self._button("Stop", self._launcher.stop)
            else:
                print(f"[actionlab] {missing}")
            self._status = ui.Label(missing or "", word_wrap=True)

    def on_shutdown(self) -> None:
        self._window.destroy()

    def _button(self, label: str, action: Callable[[], str]) -> None:
        def clicked() -> None:
            try:
                self._status.text = action()
            except (UserError, OSError) as error:
                self._status.text = str(error)

        ui.Button(label, clicked_fn=clicked)

    def _choice(self, label: str, names: list[str]) -> Callable[[], str]:
        with ui.HStack():
            ui.Label(label, width=90)
            model = ui.ComboBox(0, *names).model
        return lambda: names[model.get_item_value_model().as_int]

    def _field(self, label: str) -> Callable[[], str]:
        with ui.HStack():
            ui.Label(label, width=90)
            model = ui.StringField().model
        return lambda: model.as_string
