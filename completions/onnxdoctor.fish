# Generated from the command line by `make docs`; do not edit.

function __onnxdoctor_rules
    string split ' ' 'ALL control-flow data functions graph hygiene model operators portability shapes target types branch-mismatch dead-branch loop-carried-type scan-length subgraph-signature external-data float16-range non-finite-weight sparse-tensor string-in-raw-data tensor-data unreferenced-data function-call function-definition missing-argument recursive-function cycle duplicate-definition duplicate-node-name missing-name missing-output node-order shadowed-name undefined-value dead-node leaked-path unused-initializer unused-input unused-opset crashed duplicate-metadata internal-error invalid-utf8 ir-version missing-opset model-too-large timeout unknown-opset unreadable-model arity attribute-became-input attribute-type attribute-value malformed-attribute missing-attribute ml-attribute not-checked operand-value operator-requirement operator-too-new removed-operator unknown-attribute unknown-operator deprecated-operator external-data-layout loose-annotation nonstandard-usage runtime-only-operator undeclared-shape attention axis baked-in-size broadcast concat conv einsum index-range index-shape matmul norm-parameter operand-rank operand-shape pinned-shape quantization recurrent reshape sequence-position shape-operand slice split transpose-perm unusable-default window target-kernel target-summary target-version declared-type initializer-mismatch invalid-type sequence-elem-type type-constraint'
end

function __onnxdoctor_rule_list
    set -l typed (commandline -ct | string replace -r '^--[^=]*=' '' | string replace -r '[^,]*$' '')
    printf '%s\n' "$typed"(__onnxdoctor_rules)
end

function __onnxdoctor_models
    __fish_complete_path (commandline -ct) | string match -ri '^.*(?:/|\.(?:onnx|onnxtxt))(?:\t.*)?$'
end

function __onnxdoctor_is
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end

complete -c onnxdoctor -f
complete -c onnxdoctor -n __onnxdoctor_is -l version -d 'Show the versions of onnxdoctor, onnx and onnxruntime'
complete -c onnxdoctor -n __onnxdoctor_is -s h -l help -d 'Show this message and exit'

complete -c onnxdoctor -n __onnxdoctor_is -a check -d 'Find every fault, without running the model'
complete -c onnxdoctor -n '__onnxdoctor_is check' -f -a '(__onnxdoctor_models)'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l select -r -f -a '(__onnxdoctor_rule_list)' -d 'Only these rules or families, comma-separated'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l extend-select -r -f -a '(__onnxdoctor_rule_list)' -d 'These rules or families too'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l ignore -r -f -a '(__onnxdoctor_rule_list)' -d 'Not these rules or families'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l weights -d 'Also read every weight, for NaN and Inf'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l target -r -f -d 'Say whether the model will load there'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l fix -d 'Repair what can be repaired safely, in place'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l unsafe-fixes -d 'Also make the repairs that guess at intent'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l diff -d 'Show what --fix would change, and write nothing'
complete -c onnxdoctor -n '__onnxdoctor_is check' -s o -l output -r -F -d 'With --fix, write the model here instead'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l ignore-declared -d 'Never take a type from value_info or from an output'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l dim -r -f -d 'Pin a symbolic dimension'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l input-shape -r -f -d 'Pin an input\'s shape, as in image=1x3x224x224'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l custom-ops -r -F -d 'A Python file that defines operators, or an onnxruntime library'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l config -r -F -d 'Use this configuration file'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l isolated -d 'Use no configuration file'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l fail-on -r -f -a 'error warning' -d 'Exit 1 on error (the default), or on warning too'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l exit-zero -d 'Exit 0 whatever is found'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l baseline -r -F -d 'Report only what this file does not have'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l write-baseline -r -F -d 'Record the findings in this file'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l files-from -r -F -d 'Also take the paths in this file, one a line; - for standard input'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l exclude -r -f -d 'Skip these files or folders when searching'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l force-exclude -d 'Skip excluded files even if they are named'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l shard -r -f -d 'Take only part I of N, from 1'
complete -c onnxdoctor -n '__onnxdoctor_is check' -s j -l jobs -r -f -d 'Use N worker processes'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l timeout -r -f -d 'The time limit for each model'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l memory-limit -r -f -d 'The memory limit for each model, as in 4G'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l scheduler -r -f -d 'Send the models to this Dask cluster'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l no-cache -d 'Neither reuse earlier results nor keep these'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l cache-dir -r -F -d 'Keep the cache here'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l output-format -r -f -a 'rich concise json jsonl markdown sarif junit github gitlab' -d 'rich (the default), concise, json, jsonl, markdown, sarif, junit, github or gitlab'
complete -c onnxdoctor -n '__onnxdoctor_is check' -l output-file -r -F -d 'Write the report to this file'
complete -c onnxdoctor -n '__onnxdoctor_is check' -s h -l help -d 'Show this message and exit'

complete -c onnxdoctor -n __onnxdoctor_is -a infer -d 'Work out the type and shape of every value'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -f -a '(__onnxdoctor_models)'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l all -d 'List every value, however many'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l filter -r -f -d 'List the values whose name, node or operator has this text or fits this glob'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l unknown -d 'List the values whose shape is not exact'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l why -r -f -d 'Show how a value came by its type'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -s o -l output -r -F -d 'Save the model here, with its types'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l ignore-declared -d 'Never take a type from value_info or from an output'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l dim -r -f -d 'Pin a symbolic dimension'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l input-shape -r -f -d 'Pin an input\'s shape, as in image=1x3x224x224'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l custom-ops -r -F -d 'A Python file that defines operators, or an onnxruntime library'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l config -r -F -d 'Use this configuration file'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l isolated -d 'Use no configuration file'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l fail-on -r -f -a 'error warning' -d 'Exit 1 on error (the default), or on warning too'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l exit-zero -d 'Exit 0 whatever is found'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l files-from -r -F -d 'Also take the paths in this file, one a line; - for standard input'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l exclude -r -f -d 'Skip these files or folders when searching'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l force-exclude -d 'Skip excluded files even if they are named'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l shard -r -f -d 'Take only part I of N, from 1'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -s j -l jobs -r -f -d 'Use N worker processes'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l timeout -r -f -d 'The time limit for each model'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l memory-limit -r -f -d 'The memory limit for each model, as in 4G'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l scheduler -r -f -d 'Send the models to this Dask cluster'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l output-format -r -f -a 'rich concise json jsonl markdown sarif junit github gitlab' -d 'rich (the default), concise, json, jsonl, markdown, sarif, junit, github or gitlab'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -l output-file -r -F -d 'Write the report to this file'
complete -c onnxdoctor -n '__onnxdoctor_is infer' -s h -l help -d 'Show this message and exit'

complete -c onnxdoctor -n __onnxdoctor_is -a run -d 'Execute a model, and say which node went wrong'
complete -c onnxdoctor -n '__onnxdoctor_is run' -f
complete -c onnxdoctor -n '__onnxdoctor_is run' -s h -l help -d 'Show this message and exit'

complete -c onnxdoctor -n __onnxdoctor_is -a diff -d 'Compare two models, or one model run in two ways'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -f -a '(__onnxdoctor_models)'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -l fail-on -r -f -d 'The levels that exit 1: interface, structure, weights, names, metadata, outputs or none'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -l all -d 'List every change, however many there are'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -l textconv -d 'Print one model as lines for git to compare'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -l dim -r -f -d 'Pin a symbolic dimension'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -l input-shape -r -f -d 'Pin an input\'s shape, as in image=1x3x224x224'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -l custom-ops -r -F -d 'A Python file that defines operators, or an onnxruntime library'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -l config -r -F -d 'Use this configuration file'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -l isolated -d 'Use no configuration file'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -l output-format -r -f -a 'rich concise json markdown' -d 'rich (the default), concise, json or markdown'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -l output-file -r -F -d 'Write the report to this file'
complete -c onnxdoctor -n '__onnxdoctor_is diff' -s h -l help -d 'Show this message and exit'

complete -c onnxdoctor -n __onnxdoctor_is -a reduce -d 'Not built yet'
complete -c onnxdoctor -n '__onnxdoctor_is reduce' -f
complete -c onnxdoctor -n '__onnxdoctor_is reduce' -s h -l help -d 'Show this message and exit'

complete -c onnxdoctor -n __onnxdoctor_is -a explain -d 'Print one rule\'s page, or list the rules, or those of a family'
complete -c onnxdoctor -n '__onnxdoctor_is explain' -f -a '(__onnxdoctor_rules)'
complete -c onnxdoctor -n '__onnxdoctor_is explain' -l dim -r -f -d 'Pin a symbolic dimension'
complete -c onnxdoctor -n '__onnxdoctor_is explain' -l input-shape -r -f -d 'Pin an input\'s shape, as in image=1x3x224x224'
complete -c onnxdoctor -n '__onnxdoctor_is explain' -l custom-ops -r -F -d 'A Python file that defines operators, or an onnxruntime library'
complete -c onnxdoctor -n '__onnxdoctor_is explain' -l config -r -F -d 'Use this configuration file'
complete -c onnxdoctor -n '__onnxdoctor_is explain' -l isolated -d 'Use no configuration file'
complete -c onnxdoctor -n '__onnxdoctor_is explain' -l output-format -r -f -a 'rich concise json markdown' -d 'rich (the default), concise, json or markdown'
complete -c onnxdoctor -n '__onnxdoctor_is explain' -l output-file -r -F -d 'Write the report to this file'
complete -c onnxdoctor -n '__onnxdoctor_is explain' -s h -l help -d 'Show this message and exit'
