// Takes the service's place for a node reporter: it passes each report on as a letter, and answers with the node's plan.
import { chunkHash, type Report, shortHash } from '@podpath/snapshot/wire';
import type { KubeApi } from '../cluster/api.ts';
import type { Answer, Post } from '../uplink/client.ts';
import { configMapsIn, type Envelope, PLANS, type Plans, seal, unseal } from './letters.ts';

/** Plans come only with replies, so this is how soon a node learns of a new one. */
const POLL_SECONDS = 1;

function hashesNamedBy(report: Report): string[] {
  const changes = 'changes' in report ? (report.changes ?? []) : [];
  return changes.flatMap(({ facts }) => Object.values(facts).flatMap((ref) => (Array.isArray(ref) ? ref : [])));
}

export function mailboxPost(api: Pick<KubeApi, 'get' | 'send'>, namespace: string, node: string): Post {
  const configMaps = configMapsIn(namespace);
  const sentChunks = new Set<string>();
  let sentPlanId: string | undefined;
  // A listing is in the order of names, so these sort as they were sent, also across a restart.
  const prefix = `report-${Buffer.from(shortHash(node), 'base64url').toString('hex', 0, 8)}-${Date.now()}`;
  let count = 0;

  return async (report, signal): Promise<Answer> => {
    const carried = new Set(report.chunks?.map(chunkHash));
    const missing = hashesNamedBy(report).filter((hash) => !sentChunks.has(hash) && !carried.has(hash));
    if (missing.length > 0) return { status: 409, body: { code: 'chunks-missing', missing } };

    const planId = report.kind === 'node' ? report.planId : sentPlanId;
    // Each letter stays in etcd until the check ends, so a report with no news is not sent.
    if (report.kind !== 'node' || report.changes || planId !== sentPlanId) {
      const name = `${prefix}-${String(++count).padStart(6, '0')}`;
      await api.send('POST', configMaps, seal(name, { node, report }), signal);
      for (const hash of carried) sentChunks.add(hash);
      sentPlanId = planId;
    }
    const plans = unseal(await api.get<Envelope>(`${configMaps}/${PLANS}`, signal)) as Plans;
    const plan = Object.hasOwn(plans, node) ? plans[node] : undefined;
    return { status: 200, body: { nextReportSeconds: POLL_SECONDS, plan: plan?.id === planId ? undefined : plan } };
  };
}
