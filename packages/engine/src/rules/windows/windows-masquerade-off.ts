import { cniOf, restartAgent } from '../../cni/index.ts';
import { elsewhere } from '../../fixes/index.ts';
import { recreatePods } from '../daemons.ts';
import type { Rule } from '../rule.ts';
import { caseOf, namesOf, whereOf } from '../suspects.ts';
import { losesEveryService, RECREATE_PODS, serviceLosses } from './services.ts';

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
  needs: {},
  uses: { node: ['subnetEnv'] },
  causedByUpgradeOf: ['cni'],
  check({ view, unexplained }) {
    const found = serviceLosses(view, unexplained).flatMap((loss) => {
      const text = losesEveryService(view, loss) && cniOf(view).traits.windows?.masqueradeOff?.(loss.node);
      return text ? [{ node: loss.node.name, text, explains: loss.probes }] : [];
    });
    const title =
      "Add --ip-masq to flanneld's command line, in the Windows DaemonSet or in its start script (run.ps1 or start.ps1)";
    const verify = 'After the restart, subnet.env has FLANNEL_IPMASQ=true.';
    return caseOf(found, (suspects) => ({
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
