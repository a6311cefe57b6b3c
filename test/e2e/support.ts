import { fileURLToPath } from 'node:url';
import { captureToReports, readCapture } from '@podpath/snapshot/capture';
import { expect, vi } from 'vitest';
import { type Call, clientOf, OPERATOR_KEY, type Service } from '../support/service.ts';

export function captureFolder(name: string): string {
  return fileURLToPath(new URL(`../incidents/captures/${name}`, import.meta.url));
}

export function eventually<Result>(check: () => Result | Promise<Result>): Promise<Result> {
  return vi.waitFor(check, { timeout: 60_000, interval: 100 });
}

export async function newOrg(service: Service): Promise<{ key: string; call: Call }> {
  const { key } = (await clientOf(service.url, OPERATOR_KEY)('POST', '/v1/orgs', { name: 'test' })).body;
  return { key, call: clientOf(service.url, key) };
}

export async function addCluster(service: Service, call: Call, name: string, spec: object = {}) {
  const created = await call('POST', '/v1/clusters', { name, ...spec });
  expect(created.status).toBe(201);
  const { id, token } = created.body;
  const report = (body: unknown) => clientOf(service.url, token)('POST', '/v1/reports', body);
  return {
    id,
    token,
    report,
    async push(capture: string, at?: number) {
      for (const body of captureToReports(readCapture(captureFolder(capture)), at)) {
        // Each capture in the collection comes from a cluster of its own.
        expect((await report({ ...body, clusterUid: undefined })).body).toHaveProperty('nextReportSeconds');
      }
    },
    /** Its health, once all that it has reported has been evaluated. */
    health: () =>
      eventually(async () => {
        const { body } = await call('GET', `/v1/clusters/${id}/health`);
        expect(body.pending).toBe(false);
        return body;
      }),
  };
}
