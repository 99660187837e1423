// Starts `bake lsp`, and starts it again when its settings change.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
async function deactivate() {
  const running = client;
  client = undefined;
  if (running?.isRunning()) {
    await running.stop();
  }
}

/** @returns {Promise<void>} */
async function restart() {
  await deactivate();
  const settings = vscode.workspace.getConfiguration("subscene");
  const [command, ...args] = settings.get("command", ["bake", "lsp"]);
  const options = {
    documentSelector: [{ scheme: "file", pattern: "**/*.ron" }],
    initializationOptions: { scenes: settings.get("scenes"), assets: settings.get("assets") },
  };
  client = new LanguageClient("subscene", "Subscene", { command, args }, options);
  await client.start().catch(() => {
    vscode.window.showErrorMessage(`Subscene cannot run "${command}". Put it on the PATH, or set subscene.command.`);
  });
}

/**
 * @param {vscode.ExtensionContext} context
 * @returns {Promise<void>}
 */
async function activate(context) {
  context.subscriptions.push(
    vscode.commands.registerCommand("subscene.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("subscene") && restart()),
  );
  await restart();
}

module.exports = { activate, deactivate };
