# A kubectl without a cluster, for tests to source. Each object is the file objects/KIND/NAME in the working folder.
# The real kubectl applies every patch, with --local. Status 44 means that there is no such object.
kubectl() {
  local words=() word lenient= input=
  for word in "$@"; do
    case $word in
      --namespace=* | --output=json) ;;
      --ignore-not-found) lenient=1 ;;
      --filename=-) input=$(cat) ;;
      *) words+=("$word") ;;
    esac
  done
  set -- "${words[@]}"
  local verb=("$1")
  shift
  case $verb in
    rollout) [ "$1" != undo ]; return $(($? * 44)) ;;
    wait) return ;;
    create | replace)
      local path=objects/$(jq -r '(.kind | ascii_downcase) + "/" + .metadata.name' <<<"$input")
      [ "$verb" = replace ] || [ ! -e "$path" ] || return 1
      mkdir -p "${path%/*}" && printf '%s' "$input" >"$path"
      return ;;
    set) verb+=("$1"); shift ;;
  esac
  local file=objects/$1
  shift
  if [ ! -e "$file" ]; then [ -n "$lenient" ] && return 0; return 44; fi
  case $verb in
    get) cat "$file" ;;
    delete) rm "$file" ;;
    edit) jq '.spec.valuesContent += "\nedited: true"' "$file" >next && mv next "$file" ;;
    patch | set | annotate)
      KUBECONFIG=/dev/null command kubectl "${verb[@]}" --local --filename="$file" --output=json "$@" >next &&
        mv next "$file" ;;
    *) return 44 ;;
  esac
}

sleep() { :; }
