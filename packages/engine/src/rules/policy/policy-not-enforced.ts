import { elsewhere, NO_DISRUPTION } from '../../fixes/index.ts';
import { refOf } from '../../policy/index.ts';
import { policiesOf } from '../../reach/index.ts';
import { compareText, counted, groupBy, listOf } from '../../view/index.ts';
import type { Clue, Description, Rule, Some } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { isOwnPolicy } from './probe-connections.ts';

interface Ignored extends Clue {
  ref: string;
  why: string;
}

function describe(ignored: Some<Ignored>): Description {
  const refs = ignored.map(({ ref }) => ref).sort(compareText);
  const isOne = refs.length === 1;
  return {
    seenIn: { cluster: ['policies'] },
    summary: `Nothing enforces ${listOf(refs)}: ${ignored[0].why}.`,
    harm: `The traffic that ${isOne ? 'it' : 'they'} should deny is allowed.`,
    evidence: [{ text: `The API server accepted ${counted(refs.length, 'policy object')}, and ${ignored[0].why}.` }],
    fix: [
      elsewhere({
        purpose: 'lasting',
        title: `If ${isOne ? 'this policy is' : 'these policies are'} meant to apply, turn enforcement on, or install a controller that enforces ${isOne ? 'it' : 'them'}`,
        disruption:
          'Every policy takes effect at once, and cuts off whatever it forgot to admit. Try it on a test cluster first.',
        verify: 'This finding goes, and podpath reach shows denied connections.',
      }),
      {
        ...elsewhere({
          purpose: 'lasting',
          title: `Delete ${isOne ? 'it' : 'them'}, so that nobody counts on the protection`,
          disruption: NO_DISRUPTION,
          verify: 'This finding goes.',
        }),
        alternative: true,
      },
    ],
  };
}

export const policyNotEnforced: Rule = {
  id: 'policy-not-enforced',
  title: 'Network policies that nothing enforces',
  group: 'policy',
  firesWhen:
    'The cluster has a network policy, and nothing enforces its kind: as under flannel alone, on EKS without `enableNetworkPolicy`, or with the dialect of another CNI. It is `info`.',
  lookAlikes: [
    'flannel under k3s, which embeds a controller, or with Calico beside it.',
    'A CNI of which podpath does not know whether it enforces policies.',
    "The policy that podpath's own chart installs.",
  ],
  remedy: 'Turn enforcement on, or delete the policies.',
  needs: { cluster: ['policies'] },
  causedByUpgradeOf: [],
  check({ view }) {
    // The policy in podpath's own chart only opens, so nobody relies on it.
    const ignored = [...(policiesOf(view)?.readings ?? [])].flatMap(([source, reading]): Ignored[] =>
      Array.isArray(reading) || isOwnPolicy(refOf(source))
        ? []
        : [{ ref: refOf(source), why: reading.unenforced, explains: [], effect: 'none' }],
    );
    return [...groupBy(ignored, ({ why }) => why).values()].flatMap((own) => caseOf(own, describe));
  },
};
