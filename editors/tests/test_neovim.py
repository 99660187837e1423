"""Each feature of `bake lsp` in Neovim, with the set-up that the manual gives, and by its own keys where it has any."""

import contextlib
import shutil

import pynvim
import pytest
from conftest import EDITORS, FILES, eventually

TOWN = "town.subscene.ron"
MILL = "props/mühle.prefab.ron"


class Neovim:
    def __init__(self, nvim):
        self.nvim = nvim
        self.lua = nvim.exec_lua

    def keys(self, keys):
        self.nvim.input(keys)

    def go(self, text):
        """To the start of `text`."""
        self.nvim.funcs.cursor(1, 1)
        assert self.nvim.funcs.search("\\V" + text, "c")

    def text(self):
        return "\n".join(self.nvim.current.buffer) + "\n"

    def diagnostics(self):
        """Each with the text that it underlines."""
        found = self.lua("return vim.diagnostic.get(0)")
        lines = self.nvim.current.buffer
        return [(lines[it["lnum"]].encode()[it["col"] : it["end_col"]].decode(), it["message"]) for it in found]

    def rename(self, text, new):
        before = self.text()
        self.go(text)
        self.lua("vim.lsp.buf.rename(...)", new)
        eventually(lambda: self.text() != before)
        self.nvim.command("wall")


@pytest.fixture
def editor(project, tmp_path, monkeypatch):
    for name in ["CONFIG", "STATE", "DATA", "CACHE"]:
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / name))
    configuration = tmp_path / "CONFIG/nvim"
    (configuration / "lsp").mkdir(parents=True)
    shutil.copy(EDITORS / "neovim/subscene.lua", configuration / "lsp")
    (configuration / "init.lua").write_text('vim.lsp.enable("subscene")')
    nvim = pynvim.attach("child", argv=["nvim", "--embed", "--headless", "-n", str(project.scenes / TOWN)])
    eventually(lambda: nvim.exec_lua("return #vim.lsp.get_clients({ bufnr = 0 })"))
    # The first choice of any menu, and no prompt after a message.
    nvim.exec_lua("vim.ui.select = function(items, _, choose) choose(items[1], 1) end; vim.o.cmdheight = 9")
    yield Neovim(nvim)
    with contextlib.suppress(EOFError):
        nvim.command("qall!")


def test_a_slip_is_underlined_as_it_is_typed_and_a_quick_fix_mends_it(editor):
    editor.go("lügel")
    editor.keys("x")
    [(underlined, message)] = eventually(editor.diagnostics)
    assert underlined == '"🏰 Mill/Dach/Fügel"' and "did you mean `Flügel`?" in message
    editor.keys("gra")
    eventually(lambda: editor.text() == FILES[TOWN] and not editor.diagnostics())


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("components: [Doo", "components: [Door("),
        ("components: [Door(sta", "components: [Door(state: "),
        ("components: [Door(state: Sh", "components: [Door(state: Shut"),
        ('prefab: "props/m', 'prefab: "props/mühle.prefab.ron'),
        ('look_at: Object("🏰 Mill/Dach/F', 'look_at: Object("🏰 Mill/Dach/Flügel'),
        ('look_at: Object("Zoë/Hips/Sp', 'look_at: Object("Zoë/Hips/Spine'),
        ('prefab: "villager.glb", components: [Animator(clip: "Wal', 'Animator(clip: "Walk'),
    ],
)
def test_completion_in_a_half_written_object(editor, typed, completed):
    editor.lua("vim.lsp.completion.enable(true, vim.lsp.get_clients()[1].id, 0); vim.o.completeopt = 'menuone'")
    editor.keys(f'GO(name: "🐎", {typed}<C-x><C-o>')
    eventually(editor.nvim.funcs.pumvisible)
    editor.keys("<C-y>")
    eventually(lambda: completed in editor.nvim.current.line)


def test_hover_outline_and_swatches(editor):
    editor.go("Health")
    editor.keys("K")
    eventually(lambda: len(editor.nvim.windows) == 2)
    hover = "\n".join(editor.nvim.windows[1].buffer)
    assert "How much it can take." in hover and "max: F32 = 100" in hover and f"current = 5  from {MILL}:1:" in hover

    swatches = """
        local marks = vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })
        return vim.tbl_filter(function(mark) return (mark[4].hl_group or ""):lower():find("ff8000") end, marks)
    """
    [(_, row, column, details)] = eventually(lambda: editor.lua(swatches))
    assert editor.nvim.current.buffer[row].encode()[column : details["end_col"]] == b'"#ff8000"'

    editor.keys("gO")
    outline = eventually(lambda: editor.lua("return vim.fn.getloclist(0)"))
    assert [entry["text"].split("] ")[1] for entry in outline][:3] == ["🏰 Mill", "Health", "🛡🛡"]


def test_definition_and_references(editor):
    editor.go("Flügel")
    editor.keys("<C-]>")
    eventually(lambda: editor.nvim.current.buffer.name.endswith(MILL))
    assert editor.nvim.current.line.encode()[editor.nvim.current.window.cursor[1] :].startswith('"Flügel"'.encode())

    editor.go("Health")
    editor.keys("grr")
    found = eventually(editor.nvim.funcs.getqflist)
    assert [it["text"].encode()[it["col"] - 1 : it["end_col"] - 1] for it in found] == [b"Health"] * 4


def test_renaming_an_object_a_component_a_field_and_a_file(editor, project):
    editor.rename("Flügel", "Rad 🎡")
    editor.rename("Health", "Life")
    editor.rename("max", "höchst")
    editor.rename("props/", "town/mill.prefab.ron")
    town = FILES[TOWN].replace("Flügel", "Rad 🎡").replace("Health(max", "Life(höchst")
    assert project.read(TOWN) == town.replace(MILL, "town/mill.prefab.ron")
    mill = FILES[MILL].replace('"Flügel"', '"Rad 🎡", was: "Dach/Flügel"').replace("Health", "Life")
    assert project.read("town/mill.prefab.ron") == mill.replace("Prefab(", f'Prefab(was: "{MILL}", ')
    assert not (project.scenes / MILL).exists()
    declarations = project.read("game.components.ron")
    assert '"Life": (doc: "How much it can take.", alias: "Health", ' in declarations
    assert '"höchst": Alias("max", F32) }, defaults: (höchst: 100)' in declarations
    eventually(lambda: not editor.diagnostics())


def test_formatting(editor, project):
    editor.go('(name: "Zoë"')
    editor.keys("i(name:\"🐎\",static:true),<Esc>")
    eventually(lambda: "🐎" in editor.text())
    editor.lua("vim.lsp.buf.format({ timeout_ms = 60000 })")
    editor.nvim.command("write")
    assert project.read(TOWN) == FILES[TOWN].replace('(name: "Zoë"', '(name: "🐎", static: true),\n    (name: "Zoë"')
