import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { INTERNET_ADDRESS } from '../network/topology.ts';

export const API_PORT = 6443;

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string };
}

export interface KubeObject extends ObjectRef {
  metadata: ObjectRef['metadata'] & {
    uid?: string;
    generation?: number;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: object[];
  };
  [field: string]: unknown;
}

export function ref(apiVersion: string, kind: string, name: string, namespace?: string): ObjectRef {
  return { apiVersion, kind, metadata: { name, namespace } };
}

function pathOf({ apiVersion, kind, metadata }: ObjectRef): string {
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie')}s`;
  const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${scope}/${plural}/${metadata.name}`;
}

/** The lab's own client of the API server, with an administrator's rights. */
export class KubeApi {
  readonly url = `https://${INTERNET_ADDRESS}:${API_PORT}`;
  /** The certificate authority, as PEM. */
  readonly ca: string;
  private readonly adminToken: string;
  private readonly port: number;
  private readonly agent: Agent;

  constructor(forwardedPort: number, ca: string, adminToken: string) {
    this.port = forwardedPort;
    this.ca = ca;
    this.adminToken = adminToken;
    this.agent = new Agent({ ca, servername: 'kubernetes', keepAlive: true, maxSockets: 4 });
  }

  /** Returns undefined where a GET or a DELETE finds nothing. */
  async request<Reply>(method: string, path: string, body?: object, type = 'json'): Promise<Reply | undefined> {
    const headers = { authorization: `Bearer ${this.adminToken}`, 'content-type': `application/${type}` };
    const [status, reply] = await new Promise<[number, Promise<string>]>((resolve, reject) => {
      request({ host: '127.0.0.1', port: this.port, agent: this.agent, method, path, headers }, (response) =>
        resolve([response.statusCode ?? 0, text(response)]),
      )
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
    const content = await reply;
    if (status === 404 && !body) return undefined;
    if (status >= 300) throw new Error(`${method} ${path} answered ${status}: ${content}`);
    return content.startsWith('{') ? JSON.parse(content) : (content as Reply);
  }

  get<Fields = object>(object: ObjectRef): Promise<(KubeObject & Fields) | undefined> {
    return this.request('GET', pathOf(object));
  }

  /** Creates or updates an object, and then its `status`, as the component that owns it would. */
  async apply({ status, ...object }: KubeObject): Promise<KubeObject> {
    const path = `${pathOf(object)}?fieldManager=lab&force=true`;
    const applied = await this.request<KubeObject>('PATCH', path, object, 'apply-patch+yaml');
    if (status) await this.patch(object, { status }, '/status');
    return applied as KubeObject;
  }

  async patch(object: ObjectRef, patch: object, subresource = ''): Promise<void> {
    await this.request('PATCH', pathOf(object) + subresource, patch, 'merge-patch+json');
  }

  async delete(object: ObjectRef): Promise<void> {
    await this.request('DELETE', `${pathOf(object)}?gracePeriodSeconds=0`);
  }

  async serviceAccountToken(namespace: string, name: string): Promise<string> {
    const path = `${pathOf(ref('v1', 'ServiceAccount', name, namespace))}/token`;
    const reply = await this.request<{ status: { token: string } }>('POST', path, { spec: {} });
    return reply?.status.token ?? '';
  }

  /** The text of a kubeconfig that works anywhere in the lab; by default an administrator's. */
  kubeconfig(token = this.adminToken): string {
    const cluster = { server: this.url, 'certificate-authority-data': Buffer.from(this.ca).toString('base64') };
    return JSON.stringify({
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'lab', cluster }],
      users: [{ name: 'lab', user: { token } }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab' } }],
      'current-context': 'lab',
    });
  }
}
