import { isDeepStrictEqual } from 'node:util';
import { type Alert, incidentUrl } from '../message.ts';
import { detailFields } from '../wording.ts';
import { mirrorSilence } from './alertmanager-silences.ts';
import { endpoint, judgeReply, type Sender } from './sender.ts';

/** Far longer than the resend interval, so that an outage of podpath does not read as a recovery. */
const FIRING_FOR_MS = 60 * 60_000;
const TEST_FIRING_FOR_MS = 2 * 60_000;

/** Marks, among the remembered labels, an alert that has been given a silence. No label of ours has this name. */
const SILENCED = '__silenced__';

function labelsOf({ cluster, finding, incidentId }: Alert): Record<string, string> {
  const clusterLabels = Object.entries(cluster.labels).map(([name, value]) => [
    `label_${name.replace(/\W/g, '_')}`,
    value,
  ]);
  return {
    ...Object.fromEntries(clusterLabels),
    alertname: finding.rule,
    cluster: cluster.name,
    incident: incidentId,
    severity: finding.severity,
    source: 'podpath',
  };
}

export const sendAlertmanager: Sender<{ url: string; token?: string }> = async ({ url, token }, [message], context) => {
  const { alert, kind } = message;
  const { [SILENCED]: wasSilenced, ...remembered } = message.memory ?? {};
  const memory = message.memory && remembered;
  const now = context.now;
  // A resend goes on through a silence, so it must not start a new alert under new labels.
  const labels = (kind === 'refresh' && memory) || labelsOf(alert);
  const firing = {
    labels,
    annotations: { summary: alert.finding.summary, ...detailFields(alert) },
    generatorURL: incidentUrl(message, context.publicUrl),
    startsAt: new Date(Math.min(alert.openedAt, now)),
    endsAt: new Date(now + (kind === 'test' ? TEST_FIRING_FOR_MS : FIRING_FOR_MS)),
  };
  const ended = { ...firing, labels: memory ?? labels, endsAt: new Date(now) };

  // Labels are an alert's identity there. When ours change, the alert under the old ones has to end.
  const relabelled = memory && !isDeepStrictEqual(memory, labels);
  const alerts = [...(kind === 'resolved' || relabelled ? [ended] : []), ...(kind === 'resolved' ? [] : [firing])];
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  const reply = await context.post({ url: endpoint(url, '/api/v2/alerts'), headers, body: JSON.stringify(alerts) });
  const outcome = judgeReply(reply, now);

  // A silence ends with its alert, because Alertmanager would mute the resolution too.
  const until = kind !== 'resolved' && (alert.silencedUntil ?? 0) > now ? alert.silencedUntil : undefined;
  if (outcome.result !== 'delivered' || (until === undefined && !wasSilenced)) return { ...outcome, memory: labels };
  const server = { url: url.replace(/\/api\/v2\/alerts\/?(?=$|\?)/, ''), headers };
  const failure = await mirrorSilence(server, alert.incidentId, until, context);
  // A proxy may let only alerts through, and the channel still works. The mark stays, so the next resend tries again.
  const mayHaveSilence = until !== undefined || failure !== undefined;
  return {
    ...outcome,
    error: failure && `The alert arrived, but its silence could not be set or ended: ${failure}`,
    memory: mayHaveSilence ? { ...labels, [SILENCED]: 'true' } : labels,
  };
};
