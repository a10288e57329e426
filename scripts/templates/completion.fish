@NOTICE@

function __onnxdoctor_rules
    string split ' ' '@RULES@'
end

function __onnxdoctor_rule_list
    set -l typed (commandline -ct | string replace -r '^--[^=]*=' '' | string replace -r '[^,]*$' '')
    printf '%s\n' "$typed"(__onnxdoctor_rules)
end

function __onnxdoctor_models
    __fish_complete_path (commandline -ct) | string match -ri '^.*(?:/|\.(?:@MODELS@))(?:\t.*)?$'
end

function __onnxdoctor_is
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end

complete -c onnxdoctor -f
@LINES@
