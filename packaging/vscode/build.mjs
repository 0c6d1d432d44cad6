// Bundles the extension into one file, and gathers the licences of what is in it.

import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const { metafile } = await build({
  entryPoints: ["src/extension.ts"],
  outfile: "out/extension.js",
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
  metafile: true,
});

/** @type {Set<string>} */
const packages = new Set(Object.keys(metafile.inputs).flatMap((input) => /.*node_modules\/[^/]+/.exec(input) ?? []));

/**
 * @param {string} name
 * @param {string} folder
 * @returns {string[]}
 */
function licences(name, folder) {
  const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
  return files.map((file) => `# ${name}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`);
}

const bundled = [...packages].flatMap((folder) => licences(folder.replace(/.*node_modules\//, ""), folder));
writeFileSync("out/LICENSES.txt", [...licences("tfguard", "../.."), ...bundled].join("\n\n"));
