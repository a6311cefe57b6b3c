import { expect, it } from 'vitest';
import { describeDestination, destinationFields, toDestination } from './destination.ts';

const url = 'https://example.com/hook';
const make = (type, fields, existing) => toDestination(type, fields, { allowPrivateWebhooks: false, existing });

it.each([
  ['webhook', {}, /needs url/],
  ['webhook', { url, routingKey: 'key' }, /routingKey does not apply/],
  ['webhook', { url: 'https://10.0.0.1/' }, /PODPATH_ALLOW_PRIVATE_WEBHOOKS/],
  ['alertmanager', { url: 'https://me:100%@example.com' }, /%25/],
  ['slack', { token: 'xoxb-1' }, /token and channel/],
  ['slack', { url, token: 'xoxb-1' }, /token does not apply/],
  ['pagerduty', { url: 'https://events.eu.pagerduty.com' }, /needs routingKey/],
])('says what is wrong with a %s channel of %j', (type, fields, problem) => {
  expect(() => make(type, fields)).toThrow(problem);
});

it("keeps a webhook's secret when its URL changes", () => {
  const first = make('webhook', { url });
  expect(destinationFields.parse({ secret: first.secret })).toEqual({ secret: first.secret });
  expect(make('webhook', { url: `${url}/2` }, first)).toEqual({ ...first, url: `${url}/2` });
});

it("takes the key out of PagerDuty's integration URL", () => {
  expect(make('pagerduty', { url: 'https://events.eu.pagerduty.com/integration/abc123/enqueue' })).toEqual({
    kind: 'pagerduty',
    routingKey: 'abc123',
    url: 'https://events.eu.pagerduty.com/v2/enqueue',
  });
});

it('needs no key for a relay in front of PagerDuty', () => {
  expect(make('pagerduty', { url })).toEqual({ kind: 'pagerduty', url });
});

it('shows only the host', () => {
  expect(describeDestination(make('slack', { url: 'https://me:pw@example.com/T/B/x?y' }))).toBe('example.com');
});
