import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type CheckOutcome, runCheck } from './check.ts';
import { Checks } from './checks.ts';
import { readChecks } from './settings.ts';

const checkOf = (fields: object) => readChecks(JSON.stringify([{ name: 'it', ...fields }]))[0];

describe('the setting', () => {
  it.each([
    ['{', 'not JSON'],
    ['{}', 'not a list'],
    ['[null]', 'check 1 has no name'],
    ['[{"name":"a"}]', 'exactly one of'],
    ['[{"name":"a","tcp":"db:1","dns":"db"}]', 'exactly one of'],
    ['[{"name":"a","tcp":"db"}]', 'HOST:PORT'],
    ['[{"name":"a","dns":"a b"}]', 'DNS name'],
    ['[{"name":"a","http":"ftp://u:hunter2@x"}]', 'URL'],
    ['[{"name":"a","http":"http://u:hunter2%@x"}]', '%25'],
    ['[{"name":"a","http":"http://x","statuses":[2]}]', 'statuses'],
    ['[{"name":"a","url":"http://x"}]', 'unknown field "url"'],
    ['[{"name":"a","dns":"x"},{"name":"a","dns":"y"}]', 'two are named "a"'],
  ])('refuses %s', (json, reason) => {
    expect(() => readChecks(json)).toThrow(reason);
    expect(() => readChecks(json)).not.toThrow('hunter2');
  });
});

describe('a try', () => {
  const server = createServer((request, response) => response.writeHead(Number(request.url?.slice(1))).end());
  let at: string;
  beforeAll(async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    at = `127.0.0.1:${(server.address() as { port: number }).port}`;
  });
  afterAll(() => server.close());

  it('says how far it got', async () => {
    const failure = async (fields: object) => (await runCheck(checkOf(fields))).failure;
    expect(await failure({ tcp: at })).toBeUndefined();
    expect(await failure({ http: `http://${at}/401` })).toBeUndefined();
    expect(await failure({ http: `http://${at}/401`, statuses: [200] })).toBe('status');
    expect(await runCheck(checkOf({ http: `http://${at}/503` }))).toMatchObject({ failure: 'status', status: 503 });
    expect(await failure({ http: `https://${at}/200` })).toBe('tls');
    await once(server.close(), 'close');
    expect(await failure({ tcp: at })).toBe('refused');
  });
});

describe('a result', () => {
  it('changes only after several tries in a row, holds no secret, and is compared with the host', async () => {
    const check = checkOf({ http: 'https://user:hunter2@registry.test/v2/?token=hunter2' });
    let outcome: CheckOutcome = {};
    const fromHost = async ({ address }) => (address === '192.0.2.1' ? {} : { failure: 'lookup' });
    const checks = new Checks([check], { fromPod: async () => outcome, fromHost, onChange() {} });
    const results: string[] = [];
    for (const mark of '.xxx.xxxx.x..') {
      outcome = mark === 'x' ? { failure: 'timeout', address: '192.0.2.1' } : {};
      await checks.tryOnce(check);
      const [fact] = checks.toFact();
      results.push(fact.result === 'ok' ? '.' : 'x');
      expect(fact).toMatchObject({
        target: 'https://registry.test/v2/',
        passesFromHost: fact.result === 'fail' || undefined,
      });
    }
    expect(results.join('')).toBe('........xxxx.');
  });
});
