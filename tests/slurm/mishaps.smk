# Jobs to which mishaps.sh does what a cluster may do. Each notes its attempts.


rule attempt:
    output:
        "{kind}/done",
    log:
        "{kind}/log.txt",
    resources:
        mem_mb=100,
    shell:
        """
        cd {wildcards.kind}
        echo $SLURM_JOB_ID >>attempts
        scontrol show job $SLURM_JOB_ID | grep -o 'ExcNodeList=.*' >>excluded || true
        if [ $(wc -l <attempts) = 1 ] || [ {wildcards.kind} = mismatched ]; then
            case {wildcards.kind} in
                preempted | stranded) sleep 300 ;;
                interrupted) touch checkpoint.safetensors; sleep 300 ;;
                succeeding) until [ -e go ]; do sleep 0.1; done ;;
                failing) until [ -e go ]; do sleep 0.1; done; touch done; kill -9 0 ;;
                mismatched) $CHOOSE_ON_AN_OLD_DRIVER 2>log.txt ;;
            esac
        elif [ {wildcards.kind}$(wc -l <attempts) = stranded2 ]; then
            echo yes >waiting
            until [ -e go ]; do sleep 0.1; done
            false
        fi
        touch done
        """
