// The steps that admit what policies deny.
import type { KubePolicy } from '@podpath/snapshot/wire';
import type { FixStep } from '../../finding.ts';
import { elsewhere, kubectlFor, patchFromSaved, saveCommand, sh, withKubectl } from '../../fixes/index.ts';
import { DIRECTIONS, type PolicySet, refOf } from '../../policy/index.ts';
import { judge, portName, remediesFor, type Side } from '../../reach/index.ts';
import { type ClusterView, distinct, dnsService, groupBy, listOf } from '../../view/index.ts';
import { isOwnPolicy, type Leg } from './probe-connections.ts';
import { type Denial, sortOf } from './probe-verdicts.ts';

const MOST_CHANGES = 6;
const OPENS = 'It admits traffic that is denied now, so ask whoever owns the policy.';
const DNS_POLICY = 'allow-dns-from-all-pods';

export function applyStep(title: string, manifest: string): FixStep {
  const pipe = sh`printf '%s\\n' ${manifest.trimEnd().split('\n')} | kubectl`;
  // `create` refuses a name that is taken, so the undo can never delete someone else's policy.
  return withKubectl(
    { purpose: 'now', title, disruption: OPENS },
    [`${pipe} create --filename=-`],
    [`${pipe} delete --filename=-`],
  );
}

function editStep(policy: KubePolicy, traffic: string, disruption: string): FixStep {
  const object = { name: `${policy.kind.toLowerCase()}.${policy.group}/${policy.name}`, namespace: policy.namespace };
  const part = policy.spec.specs ? 'specs' : 'spec';
  const title = `Change ${refOf(policy)} so that it admits ${traffic}. If Git or a chart owns it, change it there`;
  return withKubectl(
    { purpose: 'now', title, disruption },
    [saveCommand(object), `${kubectlFor(object)} ${sh`edit ${object.name}`}`],
    [patchFromSaved(object, 'json', `[{op: "replace", path: "/${part}", value: .${part}}]`)],
  );
}

/** Admitting only the probes would clear the finding, and leave every application without names. */
function dnsFromAllPods(view: ClusterView, leg: Leg, policies: PolicySet): FixStep | undefined {
  const { namespace, selector } = dnsService(view) ?? {};
  if (!selector) return undefined;
  const ports = ['UDP', 'TCP'].map((protocol) => ({ protocol, port: leg.port }));
  const spec = {
    podSelector: { matchLabels: selector },
    policyTypes: ['Ingress'],
    ingress: [{ from: [{ namespaceSelector: {} }], ports }],
  };
  const policy = { group: 'networking.k8s.io', kind: 'NetworkPolicy', namespace, name: DNS_POLICY, spec };
  if (judge(view, leg, policies.with([policy])).ingress.verdict !== 'allowed') return undefined;
  const manifest = {
    apiVersion: `${policy.group}/v1`,
    kind: policy.kind,
    metadata: { namespace, name: DNS_POLICY },
    spec,
  };
  return applyStep(`Let every pod ask ${leg.to.name}, on port ${leg.port}`, JSON.stringify(manifest));
}

interface Change {
  /** For a sentence. */
  traffic: string;
  blocker: string | undefined;
  /** Absent where no added policy can admit the traffic. */
  added: FixStep | undefined;
  advice?: string;
}

function changeFor(view: ClusterView, leg: Leg, side: Side, policies: PolicySet, cutsOffDns: boolean): Change {
  const isDnsOfAll = cutsOffDns && leg.isLookUp === true;
  const traffic = `${portName(leg)} from ${isDnsOfAll ? 'every pod' : sortOf(leg.from)} to ${sortOf(leg.to)}`;
  const blocker = side.policies.find((ref) => !isOwnPolicy(ref)) ?? side.policies[0];
  if (isDnsOfAll)
    return { traffic, blocker, added: side.direction === 'ingress' ? dnsFromAllPods(view, leg, policies) : undefined };
  const remedy = leg.isGuess
    ? undefined
    : remediesFor(view, leg, policies).find(({ direction }) => direction === side.direction);
  if (!remedy?.policy) return { traffic, blocker, added: undefined, advice: remedy?.text };
  const step = applyStep(`Admit ${traffic}, on ${side.direction}`, remedy.policy);
  return {
    traffic,
    blocker,
    added: { ...step, disruption: `${remedy.text} Ask whoever owns the policy that denies it.` },
  };
}

/** An added policy where one can admit the traffic, and else an edit of the one that denies it. */
export function admitting(
  view: ClusterView,
  denials: readonly Denial[],
  policies: PolicySet,
  cutsOffDns: boolean,
): FixStep[] {
  const changes = denials.slice(0, MOST_CHANGES).flatMap(({ leg, judgement }) =>
    DIRECTIONS.map((direction) => judgement[direction])
      .filter(({ verdict }) => verdict === 'denied')
      .map((side) => changeFor(view, leg, side, policies, cutsOffDns)),
  );
  const edits = groupBy(
    changes.filter(({ added }) => !added),
    ({ blocker }) => blocker,
  );
  return [
    ...changes.flatMap(({ added }) => added ?? []),
    ...[...edits].map(([ref, own]) => {
      const policy = policies.sources.find((source) => refOf(source) === ref);
      const traffic = listOf(distinct(own.map((change) => change.traffic)));
      const disruption = distinct([...own.map(({ advice }) => advice), OPENS]).join(' ');
      if (policy) return editStep(policy, traffic, disruption);
      // A setting, and not a policy, isolates every pod.
      return elsewhere({
        purpose: 'now',
        title: `Add a policy that admits ${traffic}, which ${ref} denies by default`,
        disruption,
      });
    }),
  ];
}
