#compdef onnxdoctor
@NOTICE@

_onnxdoctor_rules() {
    local -a expl rules=(@RULES@)
    _wanted rules expl rule compadd "$@" -a rules
}

_onnxdoctor() {
    local context state state_descr line curcontext=$curcontext
    local -A opt_args
    local -a commands=(
@COMMANDS@
    )
    _arguments -C \
@OPTIONS@
        '1:command:->command' \
        '*::argument:->argument' && return
    if [[ $state == command ]]; then
        _describe command commands
        return
    fi
    case $words[1] in
@CASES@
    esac
}

# It may be autoloaded from $fpath, or sourced.
if [[ $funcstack[1] == _onnxdoctor && $zsh_eval_context[-1] != file ]]; then
    _onnxdoctor "$@"
else
    compdef _onnxdoctor onnxdoctor
fi
