import { randomBytes } from 'node:crypto';
import { PLANS, seal } from '@podpath/reporter';
import { entriesOf } from '@podpath/snapshot/wire';
import { expect, it, onTestFinished } from 'vitest';
import { mailboxPost } from '../../../reporter/src/mailbox/post.ts';
import { Uplink } from '../../../reporter/src/uplink/uplink.ts';
import { Inbox } from './inbox.ts';
import { chooseTargets } from './targets.ts';

const PLAN = { id: 'one', key: 'a2V5', peers: [], dnsEndpoints: [] };

it("puts a reporter's facts together from its letters, however large, and hands it its plan", async () => {
  const inbox = new Inbox();
  const sizes = [];
  const api = {
    get: async () => seal(PLANS, { a: PLAN }),
    async send(_method, _path, envelope) {
      sizes.push(Buffer.from(envelope.binaryData['json.gz'], 'base64').length);
      inbox.take(envelope);
    },
  };
  let planId: string | undefined;
  const sender = {
    particulars: () => ({ kind: 'node', node: 'a', planId }),
    delivered(_, { plan }) {
      planId = plan?.id ?? planId;
    },
  };
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const uplink = new Uplink(mailboxPost(api, 'check', 'a'), sender, stop.signal);
  const rules = () => [`-m comment --comment ${randomBytes(200).toString('hex')} -j RETURN`];
  const iptables = Array.from({ length: 6000 }, (_, index) => ({ table: 'nat', name: `C-${index}`, rules: rules() }));
  const factOf = (name) => entriesOf(inbox.senders.get('a')?.facts[name]);

  uplink.update({ iptables, probes: [] });
  void uplink.run();
  await expect.poll(() => inbox.senders.get('a')?.planId, { timeout: 30_000 }).toBe('one');
  uplink.update({ probes: [{ kind: 'dns', result: 'fail' }] });

  await expect.poll(() => factOf('probes'), { timeout: 30_000 }).toEqual([{ kind: 'dns', result: 'fail' }]);
  expect(factOf('iptables')).toHaveLength(iptables.length);
  expect(Math.max(...sizes)).toBeLessThan(2 ** 20);
  expect(sizes.reduce((sum, size) => sum + size)).toBeGreaterThan(2 ** 20);
});

it('drops the facts of a node whose letter it cannot read, and says so', () => {
  const inbox = new Inbox();

  inbox.take(seal('report-1', { node: 'a', report: { version: 1, kind: 'node' } }));

  expect([inbox.senders.size, inbox.flaws.get('a')]).toEqual([0, expect.stringContaining('cannot be read')]);
});

it('names every node that it leaves out', () => {
  const nodes = [{ name: 'win', os: 'windows' }, ...Array.from({ length: 250 }, (_, index) => ({ name: `n${index}` }))];

  const { nodes: chosen, leftOut } = chooseTargets(nodes);

  expect(chosen.length).toBeLessThanOrEqual(100);
  expect([...chosen.map(({ name }) => name), ...leftOut.flatMap((doubt) => doubt.nodes)].sort()).toEqual(
    nodes.map(({ name }) => name).sort(),
  );
  expect(() => chooseTargets(nodes, ['nowhere'])).toThrow('no node nowhere');
});
