#!/usr/bin/env bash
# A shipping script, as written against release 0.2.0. It must pass with every later `bake`, unedited.
# Usage: script.sh COMMAND..., in an empty folder, where COMMAND runs `bake`.
set -euxo pipefail
command=("$@")
bake() { "${command[@]}" "$@"; }
exits_with() {
    local expected=$1 status=0
    shift
    "$@" || status=$?
    [ "$status" = "$expected" ]
}

bake new scenes
bake fmt scenes --check
bake components scenes --json > out
grep -F '"Health"' out
bake scenes --target desktop --asset-cache cache --asset-cache-size 100MB --deny-warnings
bake scenes --target server --out baked-server
bake inspect baked town --json --shallow > out
grep -F '{"path":"Old mill",' out

bake pack baked --compress lz4 --out game-1.pack
bake pack baked --compress zstd --level 3 --out small.pack
bake pack baked --loose --out site/game.pack
bake verify game-1.pack
bake verify small.pack
bake inspect game-1.pack > out
grep -F 'town: 4 entities' out

bake rename scenes object town.subscene.ron 'Old mill' Ruin
grep -F 'was: "Old mill"' scenes/town.subscene.ron
bake rename scenes component Health Life
bake rename scenes field Life.max limit
bake mv scenes mill.prefab.ron props/
[ -f scenes/props/mill.prefab.ron ]
bake scenes --target desktop
bake pack baked --since game-1.pack --out patch.pack
bake pack baked --compress lz4 --layout-of game-1.pack --out game-2.pack
bake verify patch.pack --on game-1.pack
bake diff game-2.pack baked

echo 'Subscene(objects: [(name: "Rock", position: (1, 0, 0), components: [Life])])' > scenes/island.subscene.ron
exits_with 1 bake check scenes --deny-warnings --message-format json > out
grep -F '"code":"unused-transform"' out
bake scenes --target desktop --deny-warnings --allow unused-transform
bake pack baked --except island --out base.pack
bake pack baked --scene island --needs base.pack --out island.pack
bake inspect island.pack --on base.pack > out
grep -F 'island: 1 entity' out
echo 'Subscene(objects: [])' > scenes/island.subscene.ron
bake scenes --target desktop --out emptied
exits_with 1 bake diff baked emptied

echo 'Subscene(objects:[])' > scenes/island.subscene.ron
exits_with 1 bake fmt scenes --check
bake fmt scenes
bake fmt scenes --check
