// Usage: node run.mjs MODULE.wasm OUTPUT_FOLDER
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

const [module, folder] = process.argv.slice(2);
const { exports } = (await WebAssembly.instantiate(readFileSync(module))).instance;
for (const name of readdirSync(folder, { recursive: true })) {
    if (name.startsWith(".") || !statSync(join(folder, name)).isFile()) continue;
    const file = Buffer.concat([Buffer.from(`${name}\n`), readFileSync(join(folder, name))]);
    const address = exports.room_for_file(file.length);
    new Uint8Array(exports.memory.buffer).set(file, address);
}
console.log(String(exports.run()));
