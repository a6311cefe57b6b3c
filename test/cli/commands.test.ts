import { fileURLToPath } from 'node:url';
import { TRACE_PROTOCOLS } from '@podpath/engine';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { ADMIN_KEY, runPodpath, type Service, startService } from '../support/service.ts';

const CAPTURES = fileURLToPath(new URL('../incidents/captures', import.meta.url));

let service: Service;
let token: string;

function podpath(args, env = {}) {
  const settings = { PODPATH_URL: service.url, PODPATH_KEY: ADMIN_KEY, PODPATH_TOKEN: token, ...env };
  return runPodpath(args.split(' '), { env: settings });
}

async function json(args) {
  return JSON.parse((await podpath(`${args} --json`)).output);
}

beforeAll(async () => {
  service = await startService('embedded');
  token = (await json('clusters add prod -l env=prod')).token;
  await podpath(`push ${CAPTURES}/multicloud`);
});
afterAll(() => service?.close());

it('shows a pushed capture in status, clusters and incidents', async () => {
  expect((await podpath('status prod')).output).toMatch(
    /vps-001 +fresh[\s\S]*BROKEN[\s\S]*public-ip-overwrite=198\.51\.100\.31/,
  );
  expect((await podpath('status')).output).toMatch(/^CLUSTER +STATUS.*\nprod +broken +3\/3 .*endpoint-unreachable/);
  expect((await podpath('clusters -l env=test')).output).toBe('No cluster has these labels.\n');
  const [incident] = await json('incidents --open -c prod');
  await podpath(`incidents ack ${incident.id}`);
  expect((await podpath(`incidents show ${incident.id}`)).output).toMatch(
    /^prod: acknowledged[\s\S]*endpoint-unreachable/,
  );
});

it("names a kubectl context in a cluster's fixes, and in a capture's", async () => {
  const named = 'kubectl --context=admin@prod annotate';
  await podpath('clusters set-context prod admin@prod');
  expect((await podpath('status prod')).output).toContain(named);
  await podpath('clusters set-context prod');
  expect((await podpath('status prod')).output).toContain('kubectl annotate');
  expect((await podpath(`diagnose ${CAPTURES}/multicloud --context admin@prod`)).output).toContain(named);
});

it('lists the nodes that have never reported', async () => {
  const pasted = await json('clusters add pasted');
  await podpath(`push ${CAPTURES}/multicloud-pasted`, { PODPATH_TOKEN: pasted.token });
  expect((await podpath('status pasted')).output).toContain('Never reported: vps-002');
  await podpath('clusters remove pasted');
  expect((await json('clusters list')).map(({ name }) => name)).toEqual(['prod']);
});

it('traces a stored cluster and a capture alike', async () => {
  const stored = await json('trace -c prod vps-001 vps-002');
  expect(stored.hops).toEqual((await json(`trace --capture ${CAPTURES}/multicloud vps-001 vps-002`)).hops);
  expect((await podpath(`trace --capture ${CAPTURES}/docker-forward-policy kube-1 kube-2`)).code).toBe(1);
});

it.each(TRACE_PROTOCOLS)('traces %s, as the API does', async (protocol) => {
  expect((await json(`trace -c prod vps-001 vps-002 --protocol ${protocol}`)).flow.protocol).toBe(protocol);
});

it('manages channels, silences and keys', async () => {
  const added = await podpath('channels add webhook --name hook --url http://127.0.0.1:9/in --severity critical');
  expect(added.output).toContain('whsec_');
  expect(await podpath('channels test hook')).toMatchObject({
    code: 1,
    output: expect.stringContaining('did not arrive'),
  });
  expect((await podpath('channels')).output).toMatch(/hook +webhook +\S+ +critical/);

  const silence = await json('silences add --for 2h -c prod --node vps-001');
  expect((await podpath('silences')).output).toMatch(/active +nodes:vps-001 clusters:prod +in (2h|120m)/);
  expect((await podpath(`silences remove ${silence.id}`)).code).toBe(0);

  const { key } = await json('keys add ci --expires-in 90d');
  expect((await podpath('keys')).output).toMatch(/ci +read-only +all +never +in 90d/);
  expect((await podpath('clusters add other', { PODPATH_KEY: key })).code).toBe(2);
});

it.each([
  ['status', { PODPATH_KEY: '' }, 'set PODPATH_KEY'],
  ['status', { PODPATH_URL: 'http://127.0.0.1:1' }, 'Is podpath running there?'],
  ['status nowhere', {}, 'nowhere'],
  [`push ${CAPTURES}/multicloud --at yesterday`, {}, 'with its zone'],
  ['diagnose /no/such/folder', {}, '/no/such/folder'],
])('`%s` exits 2 and says what to do', async (args, env, advice) => {
  expect(await podpath(args, env)).toMatchObject({ code: 2, output: expect.stringContaining(advice) });
});

it.each([
  ['multicloud', 1],
  ['multicloud-fixed', 0],
])('diagnoses %s with exit code %i, and no colour in a pipe', async (capture, code) => {
  const result = await podpath(`diagnose ${CAPTURES}/${capture}`);
  expect(result.code).toBe(code);
  expect(result.output).not.toContain('\u001b');
});
