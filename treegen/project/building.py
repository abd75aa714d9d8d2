"""A newly trained model's place in a project: what will be written, and writing it."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from treegen.emit import Settings, check_file_name
from treegen.errors import TreegenError, located
from treegen.formats import model_file
from treegen.model import Model
from treegen.project.config import FILE_NAME, ListedModel, parse
from treegen.project.editing import locked, with_outputs, with_overrides_file
from treegen.project.outputs import Problem, check_outputs_inside, files_of, outputs_of
from treegen.project.policy import check_keeps_policy, overrides_of, violations
from treegen.system.files import check_writable, write_texts
from treegen.system.paths import check_inside, same_place, without_column


class Build:
    """Made before training, which may take a while, so that a bad destination is refused early."""

    def __init__(
        self,
        model_path: Path,
        wanted: Sequence[tuple[str, str, Settings]],
        *,
        explicit: Collection[str],
        templates: Path | None,
        data: Path,
        force: bool,
        overrides: Path | None = None,
        given: Collection[str] = (),
    ) -> None:
        """`given` names the training options that the user gave.

        Without `overrides` or "no_overrides", the model gets those that treegen.toml names.
        """
        self._given_overrides, self._given = overrides, given
        self._model_path, self._folder = model_path, model_path.parent
        self._wanted, self._explicit = wanted, explicit
        self._data, self._force = data, force
        self._config_path = self._folder / FILE_NAME
        check_inside(self._folder, [self._config_path, model_path], force=force)
        if overrides is not None:
            check_inside(self._folder, [overrides], force=force)
            if not without_column(overrides).is_file():
                raise TreegenError(f"there is no file {overrides}; correct --overrides")
        self._read_config()
        self.outputs = outputs_of(self._project, model_path)
        with located(self._config_path):
            check_outputs_inside(self._project, self.outputs, force=force, trusted=templates)
            for output in self.outputs:
                check_file_name(output.to, output.path)
            listed = [overrides_of(self._project, each, force=force) for each in self._entries()]
        self.overrides = overrides or next(filter(None, listed), None)
        check_writable(model_path, inputs=[data], force=force, model=True)
        self._check_writable([output.path for output in self.outputs])

    def violations(self, model: Model) -> list[Problem]:
        """How the model falls short of what treegen.toml requires of it."""
        given = [*self._given, "overrides"] if self.overrides else self._given
        check_keeps_policy(self._model_path, model, given, force=self._force)
        return [
            problem
            for entry in self._entries()
            for problem in violations(self._project, entry, model, force=self._force)
        ]

    def compile(self, model: Model) -> dict[Path, str | bytes]:
        texts = files_of(self._project, self._model_path, model)
        self._check_writable(texts)
        return texts

    def write(self, model: Model, texts: Mapping[Path, str | bytes]) -> list[Path]:
        """Write the model, its compiled `texts` and treegen.toml. Returns their paths."""
        with locked(self._folder):
            # Another build may have added its model meanwhile.
            self._read_config()
            if outputs_of(self._project, self._model_path) != self.outputs:
                raise TreegenError(
                    f"{self._config_path} changed this model's outputs during the build; "
                    "run it again"
                )
            files = {self._model_path: model_file.to_text(model), **texts}
            files[self._config_path] = self._config
            write_texts(files)
        return list(files)

    def _read_config(self) -> None:
        self._config = with_outputs(
            self._folder, self._model_path.name, self._wanted, explicit=self._explicit
        )
        if self._given_overrides or "no_overrides" in self._given:
            self._config = with_overrides_file(
                self._config, self._config_path, self._model_path, self._given_overrides
            )
        self._project = parse(self._config, self._config_path)

    def _entries(self) -> list[ListedModel]:
        return [each for each in self._project.models if same_place(each.path, self._model_path)]

    def _check_writable(self, paths: Collection[Path]) -> None:
        check_inside(self._folder, paths, force=self._force)
        for path in paths:
            check_writable(path, inputs=[self._data], force=self._force)
