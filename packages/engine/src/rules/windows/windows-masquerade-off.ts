import { cniOf, flagIn } from '../../cni/index.ts';
import { elsewhere, restartAgent } from '../../fixes/index.ts';
import type { ClusterView, NodeView } from '../../view/index.ts';
import { recreatePods } from '../daemons.ts';
import type { Cause, Rule } from '../rule.ts';
import { blaming, namesOf, oneCause, whereOf } from '../suspects.ts';
import { losesEveryService, RECREATE_PODS, serviceLosses } from './services.ts';

function signOfNoMasquerade(view: ClusterView, node: NodeView): string | undefined {
  const written = node.subnetEnv('FLANNEL_IPMASQ');
  if (written !== undefined)
    return written === 'false' ? `subnet.env on ${node.name} has FLANNEL_IPMASQ=false.` : undefined;
  // A pod that starts flanneld from a script shows no flags at all.
  const containers = cniOf(view)
    .agentPodsOn(node.name)
    ?.flatMap((pod) => pod.containers ?? []);
  const flanneld = containers?.find(({ args }) => flagIn(args, '--kube-subnet-mgr'));
  const isOff = flanneld && flagIn(flanneld.args, '--ip-masq') !== 'true' && flanneld.env?.FLANNELD_IP_MASQ !== 'true';
  return isOff ? `flanneld on ${node.name} is started without --ip-masq.` : undefined;
}

export const windowsMasqueradeOff: Rule = {
  id: 'windows-masquerade-off',
  title: 'flanneld runs without --ip-masq on Windows',
  group: 'windows',
  firesWhen: 'Pods on a Windows node reach no service, and its flanneld runs without `--ip-masq`.',
  lookAlikes: [
    'A Windows host, as opposed to its pods, that cannot reach services.',
    'The same setting while services work.',
  ],
  remedy: "Add `--ip-masq` to flanneld's command line, and recreate the node's pods.",
  needs: { node: ['subnetEnv'] },
  causedByUpgradeOf: ['cni'],
  check({ view, unexplained }): Cause[] {
    const found = serviceLosses(view, unexplained).flatMap((loss) => {
      const text = losesEveryService(view, loss) && signOfNoMasquerade(view, loss.node);
      return text ? [{ node: loss.node.name, text, explains: loss.probes }] : [];
    });
    const title =
      "Add --ip-masq to flanneld's command line, in the Windows DaemonSet or in its start script (run.ps1 or start.ps1)";
    const verify = 'After the restart, subnet.env has FLANNEL_IPMASQ=true.';
    return oneCause(found, (suspects) => ({
      ...blaming(suspects),
      severity: 'critical',
      confidence: 'likely',
      toConfirm: 'Add --ip-masq, and try a service from a new pod.',
      summary: `Pods on ${whereOf(suspects)} reach no service, and flanneld runs there without --ip-masq.`,
      fix: [
        elsewhere({ purpose: 'now', title, disruption: 'None until flanneld restarts.', verify }),
        ...restartAgent(view, namesOf(suspects)),
        ...recreatePods('now', RECREATE_PODS, namesOf(suspects)),
      ],
    }));
  },
};
