import type { Reply } from '../http/client.ts';
import { isLayoutError } from '../slack/blocks.ts';
import { renderDigest } from '../slack/digest.ts';
import { renderBrief, renderFull } from '../slack/render.ts';
import { judgeReply, type Sender } from './sender.ts';

/** Slack's words for a webhook that will never work again. Their statuses vary, so the body decides. */
const DEAD_WEBHOOK = new Set([
  'action_prohibited',
  'channel_is_archived',
  'channel_not_found',
  'invalid_token',
  'no_active_hooks',
  'no_service',
  'no_service_id',
  'no_team',
  'posting_to_general_channel_denied',
  'team_disabled',
]);

export const sendSlackWebhook: Sender<{ url: string }> = async ({ url }, batch, { post, now, publicUrl }) => {
  const [message] = batch;
  const render = message.kind === 'resolved' ? renderBrief : renderFull;
  const content = batch.length > 1 ? renderDigest(batch, publicUrl) : render(message, publicUrl);
  const submit = (fields: object): Promise<Reply> =>
    post({ url, body: JSON.stringify({ ...fields, unfurl_links: false }) });
  let reply = await submit(content);
  if (isLayoutError(reply.body.trim())) reply = await submit({ text: content.text });
  const outcome = judgeReply(reply, now);
  return DEAD_WEBHOOK.has(reply.body.trim()) ? { ...outcome, result: 'gone', error: reply.body } : outcome;
};
