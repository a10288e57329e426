# shellcheck shell=bash
# Generated from the command line by `make docs`; do not edit.

_onnxdoctor_rules='ALL control-flow cost data folder functions graph hygiene model operators portability probes runtime samples shapes speed suspect target types branch-mismatch dead-branch loop-carried-type scan-length subgraph-signature duplicate-weight over-budget unchecked-budget external-data float16-range non-finite-weight sparse-tensor string-in-raw-data subnormal-weight tensor-data unreferenced-data untracked-data cache-settings genai-name graph-misfit label-count missing-graph missing-stage picture-size sound-settings special-token stale-graph stop-token unreadable-settings vocabulary-size function-call function-definition missing-argument recursive-function cycle duplicate-definition duplicate-node-name missing-name missing-output node-order shadowed-name undefined-value dead-node leaked-path unused-initializer unused-input unused-opset crashed duplicate-metadata internal-error invalid-utf8 ir-version missing-opset model-too-large not-written timeout unknown-opset unreadable-model arity attribute-became-input attribute-type attribute-value malformed-attribute missing-attribute ml-attribute not-checked operand-value operator-requirement operator-too-new removed-operator unknown-attribute unknown-operator ambiguous-shape deprecated-operator external-data-layout loose-annotation nonstandard-usage runtime-only-operator undeclared-shape cache causal effect left-padding padding repeat rows sizes collapsed-output float16-loss float16-overflow float16-underflow generated-inputs inconsistent-sizes non-finite-output not-repaired not-watched nothing-compared output-shape output-type quantization-loss run-failed tolerated-fault unexpected-output cut-sample no-answer unknown-task attention axis broadcast concat conv einsum index-range index-shape matmul norm-parameter operand-rank operand-shape pinned-shape quantization recurrent reshape sequence-position shape-operand slice split transpose-perm unusable-default window constant-work costly-conversions dynamic-convolution float-fallback needless-loop needless-transpose provider-fallback slower-model unfused widened-float16 baked-in-size coarse-scale constant-output fragile-count ineffective-input infinite-mask old-semantics rigid-cache saturated-bias training-mode target-doubt target-fallback target-kernel target-summary target-version declared-type initializer-mismatch invalid-type sequence-elem-type type-constraint'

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
                    files:* | *.[oO][nN][nN][xX] | *.[oO][nN][nN][xX][tT][xX][tT]) COMPREPLY+=("$match") ;;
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
        [[ $cur == -* ]] && options='--version -h --help' || options='check infer run diff reduce repair explain'
        _onnxdoctor_offer words "$cur" "$options"
        return
    fi
    case ${COMP_WORDS[1]} in
        check)
            options='--variant --select --extend-select --ignore --weights --target --tracked --fix --unsafe-fixes --diff -o --output --ignore-declared --dim --input-shape --custom-ops --config --isolated --fail-on --exit-zero --baseline --write-baseline --files-from --exclude --force-exclude --shard -j --jobs --timeout --memory-limit --scheduler --no-cache --cache-dir --all --output-format --output-file -v --verbose -h --help'
            kind=models
            case $prev in
                --variant | --target | --dim | --input-shape | --exclude | --shard | -j | --jobs | --timeout | --memory-limit | --scheduler) _onnxdoctor_offer text "$cur"; return ;;
                --select | --extend-select | --ignore) _onnxdoctor_offer rule-list "$cur"; return ;;
                -o | --output | --custom-ops | --config | --baseline | --write-baseline | --files-from | --cache-dir | --output-file) _onnxdoctor_offer files "$cur"; return ;;
                --fail-on) _onnxdoctor_offer words "$cur" 'error warning info'; return ;;
                --output-format) _onnxdoctor_offer words "$cur" 'rich concise json jsonl markdown sarif junit github gitlab html'; return ;;
            esac
            ;;
        infer)
            options='--variant --all --filter --unknown --why --cost -o --output --ignore-declared --dim --input-shape --custom-ops --config --isolated --fail-on --exit-zero --files-from --exclude --force-exclude --shard -j --jobs --timeout --memory-limit --scheduler --output-format --output-file -v --verbose -h --help'
            kind=models
            case $prev in
                --variant | --filter | --why | --dim | --input-shape | --exclude | --shard | -j | --jobs | --timeout | --memory-limit | --scheduler) _onnxdoctor_offer text "$cur"; return ;;
                -o | --output | --custom-ops | --config | --files-from | --output-file) _onnxdoctor_offer files "$cur"; return ;;
                --fail-on) _onnxdoctor_offer words "$cur" 'error warning info'; return ;;
                --output-format) _onnxdoctor_offer words "$cur" 'rich concise json jsonl markdown sarif junit github gitlab html'; return ;;
            esac
            ;;
        run)
            options='--variant --inputs --text --input --seed --samples --max-new-tokens --image-size --image-fit --channel-order --image-scale --image-mean --image-std --backend --provider --optimization --threads --expect --test-data --rtol --atol --save-inputs --save-outputs --precision --no-probes --select --extend-select --ignore --trace --filter --profile --runs --warmup --dim --input-shape --custom-ops --config --isolated --fail-on --exit-zero --files-from --exclude --force-exclude --shard -j --jobs --timeout --memory-limit --scheduler --all --output-format --output-file -v --verbose -h --help'
            kind=models
            case $prev in
                --variant | --text | --input | --seed | --max-new-tokens | --image-size | --image-fit | --channel-order | --image-scale | --image-mean | --image-std | --provider | --threads | --rtol | --atol | --filter | --runs | --warmup | --dim | --input-shape | --exclude | --shard | -j | --jobs | --timeout | --memory-limit | --scheduler) _onnxdoctor_offer text "$cur"; return ;;
                --inputs | --samples | --expect | --save-inputs | --save-outputs | --custom-ops | --config | --files-from | --output-file) _onnxdoctor_offer files "$cur"; return ;;
                --backend) _onnxdoctor_offer words "$cur" 'onnxruntime onnxruntime-web openvino reference'; return ;;
                --optimization) _onnxdoctor_offer words "$cur" 'none basic extended all'; return ;;
                --precision) _onnxdoctor_offer words "$cur" 'float16'; return ;;
                --select | --extend-select | --ignore) _onnxdoctor_offer rule-list "$cur"; return ;;
                --fail-on) _onnxdoctor_offer words "$cur" 'error warning info'; return ;;
                --output-format) _onnxdoctor_offer words "$cur" 'rich concise json jsonl markdown sarif junit github gitlab html'; return ;;
            esac
            ;;
        diff)
            options='--variant --run --fail-on --all --textconv --inputs --text --input --seed --samples --max-new-tokens --image-size --image-fit --channel-order --image-scale --image-mean --image-std --backend --provider --optimization --threads --rtol --atol --min-cosine --min-top1 --max-error --at-least --at-most --no-blame --timeout --dim --input-shape --custom-ops --config --isolated --output-format --output-file -v --verbose -h --help'
            kind=models
            case $prev in
                --variant | --fail-on | --text | --input | --seed | --max-new-tokens | --image-size | --image-fit | --channel-order | --image-scale | --image-mean | --image-std | --provider | --threads | --rtol | --atol | --min-cosine | --min-top1 | --max-error | --at-least | --at-most | --timeout | --dim | --input-shape) _onnxdoctor_offer text "$cur"; return ;;
                --inputs | --samples | --custom-ops | --config | --output-file) _onnxdoctor_offer files "$cur"; return ;;
                --backend) _onnxdoctor_offer words "$cur" 'onnxruntime onnxruntime-web openvino reference'; return ;;
                --optimization) _onnxdoctor_offer words "$cur" 'none basic extended all'; return ;;
                --output-format) _onnxdoctor_offer words "$cur" 'rich concise json markdown junit html'; return ;;
            esac
            ;;
        reduce)
            options='--variant -o --output --save-inputs --fault --rule --target --weights --test --match --inputs --text --input --seed --image-size --image-fit --channel-order --image-scale --image-mean --image-std --backend --provider --optimization --threads --rtol --atol --timeout --dim --input-shape --custom-ops --config --isolated --output-format --output-file -v --verbose -h --help'
            kind=models
            case $prev in
                --variant | --target | --test | --match | --text | --input | --seed | --image-size | --image-fit | --channel-order | --image-scale | --image-mean | --image-std | --provider | --threads | --rtol | --atol | --timeout | --dim | --input-shape) _onnxdoctor_offer text "$cur"; return ;;
                -o | --output | --save-inputs | --inputs | --custom-ops | --config | --output-file) _onnxdoctor_offer files "$cur"; return ;;
                --fault) _onnxdoctor_offer words "$cur" 'check run'; return ;;
                --rule) _onnxdoctor_offer rules "$cur"; return ;;
                --backend) _onnxdoctor_offer words "$cur" 'onnxruntime onnxruntime-web openvino reference'; return ;;
                --optimization) _onnxdoctor_offer words "$cur" 'none basic extended all'; return ;;
                --output-format) _onnxdoctor_offer words "$cur" 'rich concise json markdown'; return ;;
            esac
            ;;
        repair)
            options='--variant -o --output --new-variant --precision --speed --reference --max-size --target --best-effort --unsafe-fixes --inputs --text --input --seed --samples --max-new-tokens --image-size --image-fit --channel-order --image-scale --image-mean --image-std --backend --provider --optimization --threads --expect --min-cosine --min-top1 --max-error --at-least --at-most --select --extend-select --ignore --timeout --dim --input-shape --custom-ops --config --isolated --all --output-format --output-file -v --verbose -h --help'
            kind=models
            case $prev in
                --variant | --new-variant | --max-size | --target | --text | --input | --seed | --max-new-tokens | --image-size | --image-fit | --channel-order | --image-scale | --image-mean | --image-std | --provider | --threads | --min-cosine | --min-top1 | --max-error | --at-least | --at-most | --timeout | --dim | --input-shape) _onnxdoctor_offer text "$cur"; return ;;
                -o | --output | --reference | --inputs | --samples | --expect | --custom-ops | --config | --output-file) _onnxdoctor_offer files "$cur"; return ;;
                --precision) _onnxdoctor_offer words "$cur" 'float16 int8'; return ;;
                --backend) _onnxdoctor_offer words "$cur" 'onnxruntime onnxruntime-web openvino reference'; return ;;
                --optimization) _onnxdoctor_offer words "$cur" 'none basic extended all'; return ;;
                --select | --extend-select | --ignore) _onnxdoctor_offer rule-list "$cur"; return ;;
                --output-format) _onnxdoctor_offer words "$cur" 'rich concise json markdown html'; return ;;
            esac
            ;;
        explain)
            options='--output-format --output-file -v --verbose -h --help'
            kind=rules
            case $prev in
                --output-format) _onnxdoctor_offer words "$cur" 'rich concise json markdown'; return ;;
                --output-file) _onnxdoctor_offer files "$cur"; return ;;
            esac
            ;;
        *) return ;;
    esac
    [[ $cur == -* ]] && kind=words
    _onnxdoctor_offer "$kind" "$cur" "$options"
}

complete -F _onnxdoctor onnxdoctor
