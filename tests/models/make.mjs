// Makes the compressed models here, with the formats' own encoders:
//     npm install gltfpack draco3dgltf @gltf-transform/core @gltf-transform/extensions && node make.mjs
// Each is the surface y = x × z over the unit square. Its coordinates are (x, z), and its colour is (x, z, 0.5).
import { execSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { Document, NodeIO } from '@gltf-transform/core';
import { KHRDracoMeshCompression as Draco } from '@gltf-transform/extensions';
import draco3d from 'draco3dgltf';

const CELLS = 8;
const [positions, normals, coordinates, colors, indices] = [[], [], [], [], []];
for (let row = 0; row <= CELLS; row++) {
    for (let column = 0; column <= CELLS; column++) {
        const [x, z] = [column / CELLS, row / CELLS];
        positions.push(x, x * z, z);
        normals.push(...[-z, 1, -x].map(lane => lane / Math.hypot(z, 1, x)));
        coordinates.push(x, z);
        colors.push(...[x, z, 0.5, 1].map(lane => Math.round(255 * lane)));
        const at = row * (CELLS + 1) + column;
        if (row < CELLS && column < CELLS) indices.push(at, at + CELLS + 1, at + 1, at + 1, at + CELLS + 1, at + CELLS + 2);
    }
}

const document = new Document();
const buffer = document.createBuffer();
const accessor = (type, array) => document.createAccessor().setType(type).setArray(array).setBuffer(buffer);
const primitive = document.createPrimitive()
    .setAttribute('POSITION', accessor('VEC3', new Float32Array(positions)))
    .setAttribute('NORMAL', accessor('VEC3', new Float32Array(normals)))
    .setAttribute('TEXCOORD_0', accessor('VEC2', new Float32Array(coordinates)))
    .setAttribute('COLOR_0', accessor('VEC4', new Uint8Array(colors)).setNormalized(true))
    .setIndices(accessor('SCALAR', new Uint16Array(indices)));
document.createScene().addChild(document.createNode('Hill').setMesh(document.createMesh('Hill').addPrimitive(primitive)));

const io = new NodeIO().registerExtensions([Draco]).registerDependencies({ 'draco3d.encoder': await draco3d.createEncoderModule() });
await io.write('plain.glb', document);
execSync('npx gltfpack -i plain.glb -o meshopt-ext.glb -kv -vtf -cc');
execSync('npx gltfpack -i plain.glb -o meshopt-khr.glb -kv -vtf -cz -ce khr -vpf');
rmSync('plain.glb');

const draco = document.createExtension(Draco).setRequired(true);
for (const method of ['EDGEBREAKER', 'SEQUENTIAL']) {
    draco.setEncoderOptions({ method: Draco.EncoderMethod[method] });
    await io.write(`draco-${method.toLowerCase()}.glb`, document);
}
