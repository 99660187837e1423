-- Copy this into the `lsp` folder of Neovim's configuration, and put `vim.lsp.enable("subscene")` in `init.lua`.
return {
  cmd = { "bake", "lsp" },
  filetypes = { "ron" },
  root_markers = { "project.settings.ron", "Cargo.toml", ".git" },
  -- init_options = { scenes = "assets/scenes", assets = { "art" } },
}
