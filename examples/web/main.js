// Fetches what the game wants, and draws its trees from above.
const { instance } = await WebAssembly.instantiateStreaming(fetch("game.wasm"));
const game = instance.exports;
const canvas = document.querySelector("canvas");
const pen = canvas.getContext("2d");
const METRES_PER_PIXEL = 2;

let camera = [0, 0];
canvas.onclick = (event) => {
    camera = [event.offsetX, event.offsetY].map((pixel) => (pixel - canvas.width / 2) * METRES_PER_PIXEL);
};

function mailbox(length) {
    // First, as the memory may grow.
    const address = game.mailbox(length);
    return new Uint8Array(game.memory.buffer, address, length);
}

function supply(path, bytes, hasFailed) {
    const name = new TextEncoder().encode(path);
    const room = mailbox(name.length + bytes.length);
    room.set(name);
    room.set(bytes, name.length);
    game.supply(name.length, hasFailed);
}

async function download(path) {
    try {
        // A part never changes, but the index does with each release.
        const response = await fetch(path, { cache: path.endsWith(".pack") ? "no-cache" : "default" });
        if (!response.ok) throw new Error(`status ${response.status}`);
        supply(path, new Uint8Array(await response.arrayBuffer()), false);
    } catch (error) {
        supply(path, new TextEncoder().encode(error.message), true);
    }
}

function dot(place, size, colour) {
    const [x, y] = place.map((metres) => metres / METRES_PER_PIXEL + (canvas.width - size) / 2);
    pen.fillStyle = colour;
    pen.fillRect(x, y, size, size);
}

function frame() {
    pen.clearRect(0, 0, canvas.width, canvas.height);
    let status;
    let trees = 0;
    for (const line of new TextDecoder().decode(mailbox(game.frame(...camera))).split("\n")) {
        const [kind, ...words] = line.split(" ");
        if (kind === "status") status = words.join(" ");
        if (kind === "fetch") download(words.join(" "));
        if (kind === "tree") {
            dot(words.map(Number), 3, "#26601f");
            trees += 1;
        }
    }
    dot(camera, 8, "#c22");
    if (status !== "loaded" && status !== "loading") console.error(status);
    document.querySelector("output").textContent = `At ${camera}: ${status}, ${trees} trees`;
    requestAnimationFrame(frame);
}
frame();
