// Starts `tfguard lsp`, and starts it again when its settings or the trust in the workspace change.

import * as vscode from "vscode";
import { type Executable, LanguageClient, type LanguageClientOptions } from "vscode-languageclient/node";

/** By name, since the ids of these languages belong to other extensions, which may not be installed. */
const FILES = "**/*.{tf,tofu,tfvars,hcl,json,yaml,yml,csv,tftpl,tpl}";
/** Without one of these, a window has no use for the server. */
const OWN_FILES = "**/{*.tf,*.tofu,*.tfvars,*.tf.json,*.tfvars.json,terragrunt.hcl}";
const SETTINGS_FILE = "**/.tfguard.toml";

let client: LanguageClient | undefined;
/** Restarts take turns. */
let lastRestart: Promise<void> = Promise.resolve();

/** `workspaceContains` would do this, but it gives up after a few seconds, as it may in a large repository. */
export function activate(context: vscode.ExtensionContext): void {
  let hasBegun = false;
  const beginIf = (isNeeded: boolean): void => {
    if (isNeeded && !hasBegun) {
      hasBegun = true;
      begin(context);
    }
  };
  const notice = (document: vscode.TextDocument): void => {
    beginIf(vscode.languages.match({ scheme: "file", pattern: OWN_FILES }, document) > 0);
  };
  context.subscriptions.push(vscode.workspace.onDidOpenTextDocument(notice));
  vscode.workspace.textDocuments.forEach(notice);
  void vscode.workspace.findFiles(OWN_FILES, undefined, 1).then((found) => {
    beginIf(found.length > 0);
  });
}

function begin(context: vscode.ExtensionContext): void {
  const output = vscode.window.createOutputChannel("tfguard");
  void vscode.commands.executeCommand("setContext", "tfguard.hasBegun", true);
  const restart = (): Promise<void> => {
    lastRestart = lastRestart.then(stop).then(() => start(context, output));
    return lastRestart;
  };
  context.subscriptions.push(
    output,
    vscode.commands.registerCommand("tfguard.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("tfguard")) {
        await restart();
      }
    }),
  );
  void restart();
}

export function deactivate(): Promise<void> {
  return lastRestart.then(stop);
}

async function start(context: vscode.ExtensionContext, output: vscode.OutputChannel): Promise<void> {
  // Without trust, VS Code leaves out the workspace's own values: see `restrictedConfigurations` in package.json.
  const settings = vscode.workspace.getConfiguration("tfguard");
  const program: Executable = {
    command: settings.get<string>("path") || "tfguard",
    args: ["lsp"],
    // In the workspace's folder, a relative path, or on Windows any name, could find a program of the workspace.
    options: { cwd: context.extensionPath },
  };
  const options: LanguageClientOptions = {
    documentSelector: [FILES, SETTINGS_FILE].map((pattern) => ({ scheme: "file", pattern })),
    initializationOptions: { providers: vscode.workspace.isTrusted && settings.get<boolean>("providers") === true },
    outputChannel: output,
  };
  client = new LanguageClient("tfguard", "tfguard", program, options);
  try {
    await client.start();
  } catch {
    client = undefined;
    void vscode.window.showErrorMessage(`"${program.command} lsp" did not start. Install tfguard, or set tfguard.path.`);
  }
}

async function stop(): Promise<void> {
  const running = client;
  client = undefined;
  // A server that has already ended cannot be stopped.
  await running?.dispose().catch(() => undefined);
}
