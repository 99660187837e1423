// Usage: node test.mjs SITE OVERVIEW.json SCREENSHOT.png
// Serves the site on loopback, and checks in Chromium that it has just the trees that `bake inspect --json` says are near.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { chromium } from "playwright-core";

const [site, overview, screenshot] = process.argv.slice(2);
const { sections } = JSON.parse(readFileSync(overview)).scenes.find((scene) => scene.name === "demos/open-world");
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

function treesNear(camera) {
    const gap = ([least, greatest], axis) => Math.max(least[axis] - camera[axis], camera[axis] - greatest[axis], 0);
    const isNear = ({ bounds }) => bounds && Math.hypot(...[0, 1, 2].map((axis) => gap(bounds, axis))) <= 80;
    return sections.filter(isNear).reduce((sum, section) => sum + section.entities, 0);
}

const parts = [];
const files = new Set(readdirSync(site, { recursive: true }));
const server = createServer((request, response) => {
    const path = request.url.slice(1) || "index.html";
    if (!files.has(path)) return response.writeHead(404).end();
    // The second part fails once, and the rest come late and out of order.
    if (path.startsWith("parts/") && parts.push(path) === 2) return response.writeHead(503).end();
    response.setHeader("Content-Type", TYPES[extname(path)] ?? "application/octet-stream");
    setTimeout(() => response.end(readFileSync(join(site, path))), (parts.length * 37) % 100);
});
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
try {
    const page = await browser.newPage();
    const errors = [];
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    page.on("pageerror", (error) => assert.fail(error));
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    for (const [x, z] of [[0, 0], [400, -100], [0, 0]]) {
        await page.click("canvas", { position: { x: 300 + x / 2, y: 300 + z / 2 } });
        const expected = treesNear([x, 0, z]);
        assert.ok(expected > 50);
        await page.getByText(`: loaded, ${expected} trees`).waitFor();
        console.log(`At ${x}, ${z}: ${expected} trees, after ${parts.length} requests`);
    }
    await page.screenshot({ path: screenshot });
    assert.ok(errors.some((error) => error.includes(`cannot read \`${parts[1]}\`: status 503`)), String(errors));
    assert.equal(new Set(parts).size, parts.length - 1, "only the part that failed is fetched twice");
    assert.ok(parts.length < sections.length / 2);
} finally {
    await browser.close();
    server.close();
}
