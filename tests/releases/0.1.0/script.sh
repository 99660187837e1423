#!/usr/bin/env bash
# A build script, as written against release 0.1.0. It must pass with every later `bake`, unedited.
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

bake --version
bake new scenes
bake check scenes --deny-warnings
[ ! -e baked ]

bake scenes --message-format json > out
grep -E '^\{"event":"finished","baked":1,"fresh":0,"failed":0[,}]' out
bake build scenes --out baked --jobs 1 --message-format json > out
grep -E '"baked":0,"fresh":1,"failed":0' out
bake build scenes -o baked -j 2 --force --cache-dir cache -v --message-format json > out
grep -E '^\{"event":"scene","name":"town","reason":"' out
bake verify baked

bake inspect baked > out
grep -F 'town: 4 entities' out
bake inspect baked --json > out
grep -F '"name": "town"' out
grep -F '"entities": 4' out
bake inspect baked town --json > out
grep -F '{"path":"Old mill","section":0,"disabled":[],"components":{' out | grep -F '"Health":{"current":20.0,"max":100.0}'
bake explain scenes town 'Old mill/Sails' > out
grep -F 'degrees_per_second = 5' out
bake components scenes > out
grep -E '^MeshRenderer ' out
bake components scenes --rust > out
grep -F 'pub struct Spin' out
bake completions bash > out
[ -s out ]

mkdir art
echo 'Prefab(usage: [Renderable])' > art/rock.prefab.ron
echo 'Subscene(objects: [(prefab: "../art/rock.prefab.ron")])' > scenes/cave.subscene.ron
exits_with 1 bake check scenes
bake build scenes --assets art --scene cave --out parts/cave --depfile cave.d
bake build scenes --scene town --out parts/town --depfile town.d
grep -E '^parts/town/subscene.manifest:' town.d
grep -F 'scenes/mill.prefab.ron' town.d
bake merge parts/town parts/cave --out merged
bake scenes --assets art
cmp merged/subscene.manifest baked/subscene.manifest

echo 'Subscene(objects: [(position: (1, 0, 0), components: [Health])])' > scenes/cave.subscene.ron
bake check scenes
exits_with 1 bake check scenes --deny-warnings --message-format json > out
grep -F '"level":"warning"' out
echo 'Subscene(objects: [(components: [Helth])])' > scenes/cave.subscene.ron
exits_with 1 bake scenes --message-format json > out
for part in '"event":"diagnostic"' '"level":"error"' '"line":1,"column":34,"end_line":1,"end_column":39' '"notes":[]' \
    '"help":"did you mean `Health`?"' '"file":"scenes' '"message":"' '"rendered":"'; do
    grep -F "$part" out
done
bake inspect baked cave

exits_with 2 bake build missing
exits_with 2 bake inspect baked nowhere
exits_with 2 bake build scenes --no-such-flag
