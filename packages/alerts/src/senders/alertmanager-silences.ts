// If podpath stopped repeating a silenced alert, Alertmanager would announce it as resolved. So the alert goes on, and
// a silence of Alertmanager's own keeps it from paging.
import { z } from 'zod';
import { endpoint, judgeReply, type Outcome, type SendContext } from './sender.ts';

const AUTHOR = 'podpath';

const silenceList = z.array(
  z.object({ id: z.string(), createdBy: z.string(), endsAt: z.string(), status: z.object({ state: z.string() }) }),
);

export interface Server {
  url: string;
  headers: Record<string, string>;
}

function parseList(body: string): z.infer<typeof silenceList> | undefined {
  try {
    return silenceList.parse(JSON.parse(body));
  } catch {
    return undefined;
  }
}

async function reconcile(
  { url, headers }: Server,
  incidentId: string,
  until: number | undefined,
  { post, now }: SendContext,
): Promise<Outcome> {
  const search = new URL(endpoint(url, '/api/v2/silences'));
  search.searchParams.append('filter', `incident="${incidentId}"`);
  const reply = await post({ method: 'GET', url: search.href, headers });
  const listed = judgeReply(reply, now);
  if (listed.result !== 'delivered') return listed;
  const silences = parseList(reply.body);
  if (!silences) return { ...listed, result: 'refused', error: 'the reply is not a list of silences' };

  const ours = silences.filter(({ createdBy, status }) => createdBy === AUTHOR && status.state !== 'expired');
  const kept = ours.find(({ endsAt }) => Date.parse(endsAt) === until);
  if (until !== undefined && !kept) {
    const body = JSON.stringify({
      matchers: [{ name: 'incident', value: incidentId, isRegex: false }],
      startsAt: new Date(now),
      endsAt: new Date(until),
      createdBy: AUTHOR,
      comment: 'Silenced in podpath. End the silence there.',
    });
    const made = judgeReply(await post({ url: endpoint(url, '/api/v2/silences'), headers, body }), now);
    if (made.result !== 'delivered') return made;
  }
  for (const { id } of ours.filter((silence) => silence !== kept)) {
    const address = endpoint(url, `/api/v2/silence/${encodeURIComponent(id)}`);
    const ended = judgeReply(await post({ method: 'DELETE', url: address, headers }), now);
    if (ended.result !== 'delivered') return ended;
  }
  return listed;
}

/**
 * Leaves the incident with one silence that ends at `until`, or with none. It asks what is there, so a repeat is
 * harmless, and a silence that Alertmanager has lost comes back. Returns what went wrong, if anything did.
 */
export function mirrorSilence(...question: Parameters<typeof reconcile>): Promise<string | undefined> {
  return reconcile(...question).then(
    ({ error }) => error,
    (error: unknown) => String(error),
  );
}
