import { createServer as createProxy } from 'node:http';
import { createServer } from 'node:https';
import { afterAll, expect, it } from 'vitest';
import { StandInService } from '../../services/reporter/src/testing/stand-in-service.ts';
import { Lab, NEEDS_NETWORK, waitFor } from '../lab/index.ts';
import { describeWith } from '../support/requirements.ts';
import { CERTIFICATE_FILE, selfSigned } from './certificate.ts';
import { REPORTER } from './fleet.ts';

describeWith(
  { root: true, programs: [...(NEEDS_NETWORK.programs ?? []), 'openssl'] },
  "a reporter's surroundings",
  () => {
    const lab = new Lab();
    afterAll(() => lab.close());

    it('may have a proxy with a password, a private CA and a token that is rotated', async () => {
      const machine = await lab.namespace('machine');
      await machine.write('/run/token', 'first\n');
      const service = new StandInService();
      service.nextReportSeconds = 1;
      const server = createServer(await selfSigned(machine, 'podpath.test'), service.listener);
      const tunnels = new Set<string>();
      const proxy = createProxy().on('connect', ({ url, headers }, socket) => {
        tunnels.add(`${url} ${atob(headers['proxy-authorization'].slice('Basic '.length))}`);
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        server.emit('connection', socket);
      });
      await lab.doorway(machine).listen(proxy, '127.0.0.1', 3128);

      const env = {
        PODPATH_TOKEN_FILE: '/run/token',
        HTTPS_PROXY: 'http://me:pass%40word@127.0.0.1:3128',
        NODE_NAME: 'a',
      };
      const start = (more: Record<string, string>) =>
        machine.start('node', [...REPORTER, 'node'], { env: { ...env, ...more } });
      for (const [refusal, more] of [
        [/self-signed/, { PODPATH_URL: 'https://podpath.test' }],
        [/does not match/, { PODPATH_URL: 'https://other.test', NODE_EXTRA_CA_CERTS: CERTIFICATE_FILE }],
      ] as const) {
        const distrustful = await start(more);
        await waitFor('a refusal', () => refusal.test(distrustful.output));
        await distrustful.stop();
      }
      expect(service.received).toEqual([]);

      const reporter = await start({ PODPATH_URL: 'https://podpath.test', NODE_EXTRA_CA_CERTS: CERTIFICATE_FILE });
      const lastToken = () => service.received.at(-1)?.authorization;
      await waitFor('a report', () => lastToken() === 'Bearer first');
      await machine.write('/run/token', 'second\n');
      await waitFor('the new token', () => lastToken() === 'Bearer second');
      expect(tunnels).toContain('podpath.test:443 me:pass@word');
      expect(reporter.output).not.toMatch(/pass.*word|first|second\b/);
    });

    it('stop it at once, with the name of a setting that is wrong', async () => {
      const machine = await lab.namespace('bare');
      const env = { PODPATH_URL: 'https://podpath.test', PODPATH_TOKEN: 'token' };
      expect(await machine.attempt([...REPORTER, 'node'], { env })).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(/^podpath: NODE_NAME must/),
      });
      expect(await machine.attempt([...REPORTER, 'cluster'], { env })).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(/^podpath: KUBECONFIG must/),
      });
    });
  },
);
