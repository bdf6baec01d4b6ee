# shellcheck shell=sh
# Some tools have changed CONDA_PREFIX by now, so the entry is known by its environment's conda-meta.
PATH=$(printf '%s\n' "$PATH" | tr : '\n' | while IFS= read -r folder; do
  case $folder in
    */opt/weft/bin) [ -d "$folder/../../../conda-meta" ] && continue ;;
  esac
  printf '%s:' "$folder"
done)
export PATH="${PATH%:}"
