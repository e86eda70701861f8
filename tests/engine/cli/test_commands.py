import subprocess
import sys

import pytest

from engine.cli.commands import COMMANDS, is_command_line, run_command
from engine.core.files import INSTALL_FOLDER, MANUAL
from engine.project.file import save_project
from engine.project.project import PlantUnit, Project
from engine.study.study import Study
from tests.engine.project.projects import small_project
from tests.engine.study.plants import readings, usual_model, usual_plant, write_export
from tests.support import run_fluewise


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], False),
        (["unit.fluewise"], False),
        (["fit"], True),
        (["--help"], True),
        (["fti"], True),
        (["ahp", "m.csv"], True),
    ],
)
def test_only_nothing_or_a_project_opens_the_window(arguments, expected):
    assert is_command_line(arguments) == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_names_every_option(command, capsys):
    with pytest.raises(SystemExit):
        run_command([command, "--help"])
    options = {
        word.strip("[],") for word in capsys.readouterr().out.split() if word.lstrip("[").startswith("--")
    }
    manual = (MANUAL / "commands.md").read_text(encoding="utf-8") + (MANUAL / "importing.md").read_text(
        encoding="utf-8"
    )
    assert f"fluewise {command}" in manual
    assert {option for option in options - {"--help"} if option not in manual} == set()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["report", "empty.fluewise"], "--out"),
        (["report", "gone.fluewise", "--out", "report.xlsx"], "cannot be opened"),
        (["report", "empty.fluewise", "--out", "report.xlsx"], "nothing to report"),
        (["report", "empty.fluewise", "--out", "report.csv"], "must end in .xlsx"),
        (["report", "empty.fluewise", "--out", "empty.fluewise"], "one of the files being read"),
        (["report", "empty.fluewise", "--out", "no/report.xlsx"], "does not exist"),
        (["export", "empty.fluewise", "--out", "model.py"], "no chosen model"),
    ],
)
def test_bad_input_gives_status_2_and_one_message(arguments, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_project(Project(), tmp_path / "empty.fluewise")
    status, printed = run_fluewise(capsys, *arguments)
    assert (status, printed.out, len(printed.err.splitlines())) == (2, "", 1)
    assert cause in printed.err
    assert [path.name for path in tmp_path.iterdir()] == ["empty.fluewise"]


def test_a_command_loads_no_qt_and_survives_a_console_that_lacks_its_letters(tmp_path, monkeypatch):
    save_project(small_project(), tmp_path / "unit.fluewise")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    script = "import sys, main; status = main.main(); sys.exit(status or 'PySide6' in sys.modules)"
    command = [
        sys.executable,
        "-c",
        script,
        "export",
        tmp_path / "unit.fluewise",
        "--out",
        tmp_path / "模型.py",
    ]
    assert subprocess.run(command, cwd=INSTALL_FOLDER, capture_output=True).returncode == 0
    assert "def predict" in (tmp_path / "模型.py").read_text(encoding="utf-8")


def test_a_command_runs_without_a_console(tmp_path, monkeypatch):
    (tmp_path / "export.csv").write_text("Load,NOx\n300,410\n320,420\n")
    monkeypatch.setattr(sys, "stdout", None)
    assert run_command(["inspect", str(tmp_path / "export.csv"), "--out", str(tmp_path / "clean.csv")]) == 0
    assert "420" in (tmp_path / "clean.csv").read_text(encoding="utf-8")


def test_the_list_of_commands_loads_no_engine():
    script = "import sys, main\ntry: main.main()\nfinally: print('numpy' in sys.modules)"
    shown = subprocess.run([sys.executable, "-c", script, "--help"], cwd=INSTALL_FOLDER, capture_output=True)
    assert b"predict" in shown.stdout
    assert shown.stdout.split()[-1] == b"False"


@pytest.mark.parametrize("cut_short", [False, True])
@pytest.mark.parametrize(
    "command",
    [
        "inspect new.csv --out other.fluewise",
        "predict unit.fluewise new.csv --out other.fluewise",
        "predict unit.fluewise new.csv --out other.csv",
        "report unit.fluewise --out other.xlsx",
        "export unit.fluewise --out other.py",
    ],
)
def test_no_output_replaces_a_project(command, cut_short, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_export(tmp_path / "new.csv", readings(rows=50))
    save_project(
        Project((PlantUnit(usual_plant(), Study().with_model(usual_model())),)), tmp_path / "unit.fluewise"
    )
    saved = (tmp_path / "unit.fluewise").read_bytes()[: 1000 if cut_short else None]
    (other := tmp_path / command.split()[-1]).write_bytes(saved)
    status, printed = run_fluewise(capsys, *command.split())
    assert (status, other.read_bytes()) == (2, saved)
    assert "is a Fluewise project" in printed.err


@pytest.mark.parametrize(("command", "most_bytes"), [("report", 10_000), ("export", 0)])
def test_a_disk_that_takes_no_more_gives_one_message(command, most_bytes, tmp_path):
    resource = pytest.importorskip("resource")
    save_project(
        Project((PlantUnit(usual_plant(), Study().with_model(usual_model())),)), tmp_path / "unit.fluewise"
    )
    ended = subprocess.run(
        [
            sys.executable,
            "-B",
            "main.py",
            command,
            tmp_path / "unit.fluewise",
            "--out",
            tmp_path / "out.xlsx",
        ],
        cwd=INSTALL_FOLDER,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
    )
    assert (ended.returncode, len(ended.stderr.splitlines())) == (2, 1), ended.stderr
    assert "was not written" in ended.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["unit.fluewise"]
