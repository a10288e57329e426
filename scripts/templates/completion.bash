# shellcheck shell=bash
@NOTICE@

_onnxdoctor_rules='@RULES@'

_onnxdoctor_offer() {
    local kind=$1 cur=$2 words=$3 match
    case $kind in
        words) COMPREPLY=($(compgen -W "$words" -- "$cur")) ;;
        rules) COMPREPLY=($(compgen -W "$_onnxdoctor_rules" -- "$cur")) ;;
        rule-list)
            COMPREPLY=($(compgen -P "${cur%"${cur##*,}"}" -W "$_onnxdoctor_rules" -- "${cur##*,}"))
            ;;
        files | models)
            compopt -o filenames 2>/dev/null
            while IFS= read -r match; do
                case $kind:$match in
                    files:* | @MODELS@) COMPREPLY+=("$match") ;;
                    *) [[ -d ${match/#\~/$HOME} ]] && COMPREPLY+=("$match") ;;
                esac
            done < <(compgen -f -- "$cur")
            ;;
    esac
    return 0
}

_onnxdoctor() {
    local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD-1]} options kind
    COMPREPLY=()
    # bash splits --option=value into three words.
    if [[ $cur == = ]]; then
        cur=
    elif [[ $prev == = ]]; then
        prev=${COMP_WORDS[COMP_CWORD-2]}
    fi
    if ((COMP_CWORD == 1)); then
        [[ $cur == -* ]] && options='@OPTIONS@' || options='@COMMANDS@'
        _onnxdoctor_offer words "$cur" "$options"
        return
    fi
    case ${COMP_WORDS[1]} in
@CASES@
        *) return ;;
    esac
    [[ $cur == -* ]] && kind=words
    _onnxdoctor_offer "$kind" "$cur" "$options"
}

complete -F _onnxdoctor onnxdoctor
