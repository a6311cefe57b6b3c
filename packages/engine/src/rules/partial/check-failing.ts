import type { CheckResult } from '@podpath/snapshot/wire';
import type { FixStep } from '../../finding.ts';
import { investigate, sh } from '../../fixes/index.ts';
import { type ClusterView, distinct, groupBy, isPublic, listOf, meaningOf, serviceAt } from '../../view/index.ts';
import { LOOK_FOR_POLICIES } from '../overlay/shared/wording.ts';
import type { Clue, Description, Rule, Some } from '../rule.ts';
import { caseOf, namesOf, whereOf } from '../suspects.ts';

interface Failure extends Clue {
  node: string;
  check: CheckResult;
}

const FAILURES = new Map([
  ['lookup', 'its name does not resolve'],
  ['timeout', 'it does not answer in time'],
  ['refused', 'it refuses the connection'],
  ['unreachable', 'there is no route to it'],
  ['tls', 'its TLS handshake fails'],
]);
/** The target answered, so the way to it works. */
const ANSWERED = ['refused', 'tls', 'status'];
const MOST_CHECKS_TRIED = 3;

function failureText({ failure = '', status }: CheckResult): string {
  return status === undefined ? (FAILURES.get(failure) ?? 'it fails') : `it answers with status ${status}`;
}

function hostOf({ type, target }: CheckResult): string {
  const url = type === 'http' ? target : `tcp://${target}`;
  return URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$/g, '') : target;
}

/** Whether one of podpath's own probes already fails on the same way, so that its rule names the deeper cause. */
function isInAWake(view: ClusterView, node: string, check: CheckResult): boolean {
  if (ANSWERED.includes(check.failure ?? '')) return false;
  const host = hostOf(check);
  const isInside = /\.svc(\.|$)/.test(host) || serviceAt(view, host) !== undefined;
  const isOutside = isPublic(host) || /[g-z]/i.test(host);
  const isLookUp = check.type === 'dns' || check.failure === 'lookup';
  return view.probes.faults.some((probe) => {
    if (probe.from !== node) return false;
    const { target } = meaningOf(probe);
    if (isLookUp) return target === 'dns';
    if (probe.kind === 'pod') return isInside || probe.to === node;
    return isInside ? probe.kind === 'service' : target === 'outside' && (isOutside || check.passesFromHost === true);
  });
}

function tryIt({ node, check }: Failure): FixStep[] {
  const { name, type, target } = check;
  const commands = {
    dns: sh`getent hosts -- ${target}`,
    http: sh`curl --silent --show-error --include --max-time 5 --url ${target}`,
    tcp: sh`nc -vz -w 5 -- ${hostOf(check)} ${target.slice(target.lastIndexOf(':') + 1)}`,
  };
  const verify = 'If it works from the host and not from pods, look at network policies and at masquerading.';
  return investigate(`Try ${name} from the host`, [node], [commands[type]], verify);
}

function describe(view: ClusterView, failures: Some<Failure>): Description {
  const checks = [...groupBy(failures, ({ check }) => check.name).values()] as Some<Failure>[];
  const passingAt = (name: string): string[] =>
    view.nodes.flatMap((node) =>
      node.entries('checks')?.some((own) => own.name === name && own.result === 'ok') ? node.name : [],
    );
  // Where it fails from every node, the target or the way out of the cluster is at fault, and no node is.
  const partly = checks.filter(([{ check }]) => passingAt(check.name).length > 0);
  const sentences = checks.map((own) => {
    const [{ check }] = own;
    const where = partly.includes(own) ? whereOf(own) : 'every node';
    return `${check.name} (${check.target}) fails from ${where}: ${failureText(check)}`;
  });
  const hostText = (passesFromHost: boolean, text: string): { text: string }[] => {
    const names = distinct(
      failures.map(({ check }) => (check.passesFromHost === passesFromHost ? check.name : undefined)),
    );
    return names.length > 0 ? [{ text: `${listOf(names)}: ${text}` }] : [];
  };
  return {
    severity: 'critical',
    toConfirm: 'Try the target by hand, and ask its owner.',
    nodes: namesOf(partly.flat()),
    summary: `The check ${sentences[0]}${checks.length > 1 ? `. So ${checks.length > 2 ? 'do' : 'does'} ${listOf(checks.slice(1).map(([{ check }]) => check.name))}` : ''}.`,
    harm: `Pods on ${whereOf(failures)} cannot use ${listOf(checks.map(([{ check }]) => check.name))}.`,
    evidence: [
      ...sentences.map((sentence) => ({ text: `${sentence}.` })),
      ...hostText(true, "the same try passes from the node's own network, so only pods are kept from it."),
      ...hostText(false, "the same try fails from the node's own network too."),
    ],
    fix: [
      ...checks.slice(0, MOST_CHECKS_TRIED).flatMap(([first]) => tryIt(first)),
      ...(failures.some(({ check }) => check.passesFromHost) ? [LOOK_FOR_POLICIES] : []),
    ],
    isMeasured: true,
    needsRepair: true,
  };
}

export const checkFailing: Rule = {
  id: 'check-failing',
  title: 'One of your own targets fails',
  group: 'partial',
  firesWhen: "A target in the chart's `probes.checks` fails from the probe pods, and no deeper fault explains it.",
  lookAlikes: ['A check that fails because DNS, services or the way out do: those have their own rules.'],
  remedy: 'The finding says how far the check gets, from which nodes, and whether their hosts get further.',
  needs: { node: ['checks'] },
  causedByUpgradeOf: ['kernel', 'os', 'cni', 'kube-proxy', 'dns'],
  check({ view }) {
    const failures = view.nodes.flatMap((node) =>
      (node.entries('checks') ?? [])
        .filter((check) => check.result === 'fail' && !isInAWake(view, node.name, check))
        .map((check): Failure => ({ node: node.name, check, explains: [], effect: 'shown' })),
    );
    return caseOf(failures, (found) => describe(view, found));
  },
};
