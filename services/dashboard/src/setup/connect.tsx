import type { NodeSummary, Rotation } from '@podpath/api/types';
import { Radio } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useNavigate } from 'react-router';
import { request } from '../api/client.ts';
import { useAll, usePermissions } from '../api/queries.ts';
import { useCluster } from '../cluster/context.ts';
import { NodeTable } from '../cluster/nodes.tsx';
import { count } from '../lib/words.ts';
import { CodeBlock } from '../ui/copy.tsx';
import { ConfirmButton } from '../ui/dialog.tsx';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { ClusterLabels } from './cluster-labels.tsx';
import { freshInstalls, type Install } from './installs.ts';
import { KubectlContext } from './kubectl-context.tsx';

const ARRIVALS_REFRESH_MS = 2000;

function Commands({ commands, what }: { commands: Rotation['replace']; what: string }): ReactNode {
  return (
    <>
      <CodeBlock text={commands.command} what={`the ${what} command`} />
      <details>
        <summary>Or keep the token out of your shell's history</summary>
        <p>This form asks for the token.</p>
        <CodeBlock text={commands.promptCommand} what={`the prompting ${what} command`} />
      </details>
    </>
  );
}

function Instructions({ token = '', install, replace }: Install): ReactNode {
  return (
    <>
      <p>This is the cluster's token, which podpath will not show again.</p>
      <CodeBlock text={token} what="the token" />
      {install.needsCheckout && <p>Run Helm in a checkout of podpath.</p>}
      {replace && (
        <>
          <h3>If the reporters are installed</h3>
          <p>
            This changes only the token. If the release has an existingSecret, put the token in that Secret instead.
          </p>
          <Commands commands={replace} what="rotation" />
          <h3>If they are not</h3>
        </>
      )}
      <Commands commands={install} what="Helm" />
      {install.missing.length > 0 && <h3>Fill in first</h3>}
      <ul className="evidence">
        {install.missing.map((text) => (
          <li key={text}>{text}</li>
        ))}
      </ul>
      <details>
        <summary>Or send a capture, and install nothing</summary>
        <CodeBlock
          text={`PODPATH_URL=${location.origin} PODPATH_TOKEN=${token} podpath push DIR`}
          what="the push command"
        />
      </details>
    </>
  );
}

function Installation(): ReactNode {
  const { cluster, api } = useCluster();
  const [install, setInstall] = useState(freshInstalls.get(cluster.id));

  async function rotate(): Promise<void> {
    const fresh = await request<Install>('POST', `${api}/tokens`, {});
    freshInstalls.set(cluster.id, fresh);
    setInstall(fresh);
  }

  return (
    <Card title="Install the reporters">
      {install ? (
        <Instructions {...install} />
      ) : (
        <div className="row spread">
          <p>The Helm command holds the cluster's token, which is shown only once. A new token brings a new command.</p>
          <ConfirmButton verb="Make a new token" title={`Rotate the token of ${cluster.name}?`} act={rotate}>
            The present token works for one more day. Give the new one to the reporters before then.
          </ConfirmButton>
        </div>
      )}
    </Card>
  );
}

function Arrivals({ nodes }: { nodes: NodeSummary[] }): ReactNode {
  const arrived = nodes.filter(({ reporting }) => reporting === 'fresh').length;
  const empty = (
    <Empty icon={Radio} title="Waiting for the first node">
      <p>Each appears here by itself, seconds after its reporter starts.</p>
    </Empty>
  );
  return (
    <>
      <div className="row" role="status">
        <h2>{nodes.length > 0 ? `${arrived} of ${count(nodes.length, 'node')} reporting` : 'Nodes'}</h2>
        {nodes.length > 0 && <progress value={arrived} max={nodes.length} aria-label="Nodes reporting" />}
      </div>
      <NodeTable nodes={nodes} empty={empty} />
    </>
  );
}

function Removal(): ReactNode {
  const { cluster, api } = useCluster();
  const navigate = useNavigate();
  return (
    <div className="row">
      {!cluster.archivedAt && (
        <ConfirmButton
          verb="Archive the cluster"
          title={`Archive ${cluster.name}?`}
          act={() => request('POST', `${api}/archive`).then(() => navigate('/'))}
        >
          Its history stays and its name is freed. Its token stops working for good, and its open incidents are closed.
        </ConfirmButton>
      )}
      <ConfirmButton
        verb="Delete the cluster"
        title={`Delete ${cluster.name}?`}
        act={() => request('DELETE', api).then(() => navigate('/'))}
      >
        Its history is lost, its token stops working, and its open incidents are resolved on every channel.
      </ConfirmButton>
    </div>
  );
}

export function Connect(): ReactNode {
  const { cluster, api } = useCluster();
  const { manage } = usePermissions();
  const query = useAll<NodeSummary>(`${api}/nodes`, {}, ARRIVALS_REFRESH_MS);
  return (
    <>
      {manage && <Installation key={cluster.id} />}
      <Loaded query={query}>{(nodes) => <Arrivals nodes={nodes} />}</Loaded>
      {manage && <ClusterLabels key={`labels ${cluster.id}`} />}
      {manage && <KubectlContext key={`context ${cluster.id}`} />}
      {manage && <Removal />}
    </>
  );
}
