// With a bot token an incident is one thread, whose first message always shows the present state.
import { z } from 'zod';
import { isLayoutError } from '../slack/blocks.ts';
import { renderDigest } from '../slack/digest.ts';
import { renderBrief, renderFull } from '../slack/render.ts';
import { endpoint, judgeReply, type Outcome, type Result, type SendContext, type Sender } from './sender.ts';

const PASSING_ERRORS = [
  'fatal_error',
  'internal_error',
  'rate_limited',
  'ratelimited',
  'request_timeout',
  'service_unavailable',
  // The workspace is moving into an Enterprise organisation, and the API comes and goes until that is done.
  'team_added_to_org',
];
const DEAD_CHANNEL_ERRORS = [
  'account_inactive',
  'channel_not_found',
  'invalid_auth',
  'is_archived',
  'missing_scope',
  'not_authed',
  'not_in_channel',
  'token_expired',
  'token_revoked',
];

const apiReply = z.union([
  z.object({ ok: z.literal(true), channel: z.string().optional(), ts: z.string().optional() }),
  z.object({ ok: z.literal(false), error: z.string() }),
]);

function parseReply(body: string): z.infer<typeof apiReply> | undefined {
  try {
    return apiReply.parse(JSON.parse(body));
  } catch {
    return undefined;
  }
}

function judgeError(error: string): Result {
  if (PASSING_ERRORS.includes(error)) return 'retry';
  return DEAD_CHANNEL_ERRORS.includes(error) ? 'gone' : 'refused';
}

async function callApi(method: string, token: string, content: object, context: SendContext): Promise<Outcome> {
  const reply = await context.post({
    url: endpoint(context.slackApiUrl, `/${method}`),
    trusted: true,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json; charset=utf-8' },
    body: JSON.stringify({ ...content, unfurl_links: false }),
  });
  const outcome = judgeReply(reply, context.now);
  if (outcome.result !== 'delivered') return outcome;

  const answer = parseReply(reply.body);
  if (!answer) return { ...outcome, result: 'retry', error: "The reply is not one of Slack's API" };
  if (!answer.ok) return { ...outcome, result: judgeError(answer.error), error: answer.error };
  const { channel, ts } = answer;
  return channel && ts ? { ...outcome, memory: { channel, ts } } : outcome;
}

export const sendSlackBot: Sender<{ token: string; channel: string }> = async ({ token, channel }, batch, context) => {
  const [message] = batch;
  const { publicUrl } = context;
  const call = async (method: string, content: object): Promise<Outcome> => {
    const outcome = await callApi(method, token, content, context);
    return isLayoutError(outcome.error) ? callApi(method, token, { ...content, blocks: [] }, context) : outcome;
  };
  const post = (content: object): Promise<Outcome> => call('chat.postMessage', { channel, ...content });

  // A digest is no incident's first message, so none of them remembers it.
  if (batch.length > 1) return { ...(await post(renderDigest(batch, publicUrl))), memory: undefined };

  const full = renderFull(message, publicUrl);
  const thread = message.memory;
  if (!thread && message.kind === 'refresh') return { result: 'delivered' };
  if (!thread || message.kind === 'opened') return post(full);

  // The edit goes first, because it is safe to repeat if the reply then fails.
  const edit = await call('chat.update', { ...thread, ...full });
  if (edit.error === 'message_not_found') return post(full);
  if (edit.result === 'retry' || edit.result === 'gone' || message.kind === 'refresh')
    return { ...edit, memory: thread };

  const reply = await post({
    ...(edit.result === 'delivered' ? renderBrief(message, publicUrl) : full),
    channel: thread.channel,
    thread_ts: thread.ts,
    reply_broadcast: message.kind === 'reminder',
  });
  return { ...reply, memory: thread };
};
