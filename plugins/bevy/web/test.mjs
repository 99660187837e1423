// Usage: node test.mjs SITE OVERVIEW.json
// Serves the site on loopback, and checks in Chromium that Bevy has just the entities that `bake inspect --json` says are near.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { chromium } from "playwright-core";

const [site, overview] = process.argv.slice(2);
const SCENE = "demos/open-world";
const REACH = 80;
const STOPS = [[0, 0], [400, -100], [0, 0]];
const TYPES = { ".js": "text/javascript", ".wasm": "application/wasm" };

const { sections } = JSON.parse(readFileSync(overview)).scenes.find((scene) => scene.name === SCENE);
const expected = STOPS.map(([x, z]) => {
    const gaps = ([least, greatest]) => [x, 0, z].map((at, axis) => Math.max(least[axis] - at, at - greatest[axis], 0));
    const near = sections.filter(({ number, bounds }) => number !== 0 && Math.hypot(...gaps(bounds)) <= REACH);
    return near.reduce((sum, section) => sum + section.entities, 0);
});
assert.ok(expected.every((count) => count > 50));

const files = new Set(readdirSync(site, { recursive: true }));
const missed = [];
const server = createServer((request, response) => {
    const path = request.url.slice(1);
    if (path === "") return response.setHeader("Content-Type", "text/html").end('<link rel="icon" href="data:,">');
    if (!files.has(path)) return missed.push(path), response.writeHead(404).end();
    response.setHeader("Content-Type", TYPES[extname(path)] ?? "application/octet-stream").end(readFileSync(join(site, path)));
});
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));

async function walk({ output, scene, reach, stops }) {
    const { default: start, Game } = await import("/subscene_bevy_web.js");
    await start();
    const game = new Game(output, scene, reach);
    const counts = [];
    for (const [x, z] of stops) {
        let count;
        for (let frames = 0; count === undefined; frames++) {
            if (frames === 5000) throw new Error("the scene never came");
            await new Promise((next) => setTimeout(next));
            count = game.frame(x, z);
        }
        counts.push(count);
    }
    return counts;
}

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
try {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    const visit = (output) => page.evaluate(walk, { output, scene: SCENE, reach: REACH, stops: STOPS });
    for (const output of ["baked", "whole.pack", "loose/game.pack"]) {
        assert.deepEqual(await visit(output), expected);
        console.log(`${output}: ${expected.join(", ")} entities`);
    }
    assert.deepEqual(missed, [], "no `.meta` file is asked for");
    await assert.rejects(visit("gone.pack"), /gone\.pack/);
} finally {
    await browser.close();
    server.close();
}
