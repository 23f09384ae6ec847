# What the scripts of this folder begin with.
set -euo pipefail
cd "$(dirname "$0")/.."

export CI_STARTED=${CI_STARTED:-$(date +%s)}
stage() { printf '\n== %s (at %d s)\n' "$1" $(($(date +%s) - CI_STARTED)); }
