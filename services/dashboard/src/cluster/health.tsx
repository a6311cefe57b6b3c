import type { Finding, Health, Incident, NotChecked } from '@podpath/api/types';
import { ArrowRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { url } from '../api/client.ts';
import { useAll, useGet } from '../api/queries.ts';
import { AcceptButton, AcceptedNote } from '../exceptions/accept.tsx';
import { Confidence, Evidence, Fix, RuleLink } from '../finding/parts.tsx';
import { HeatMap } from '../heat-map/heat-map.tsx';
import { count, someOf } from '../lib/words.ts';
import { Badge, toneOf } from '../ui/badge.tsx';
import { Prose } from '../ui/layout.tsx';
import { AllNames } from '../ui/names.tsx';
import { Loaded } from '../ui/states.tsx';
import { When } from '../ui/time.tsx';
import { useCluster } from './context.ts';

function incidentOf({ rule, nodes }: Finding, open: Incident[]): Incident | undefined {
  const ofRule = open.filter(({ finding }) => finding.rule === rule);
  return ofRule.find(({ finding }) => finding.nodes.some((node) => nodes.includes(node))) ?? ofRule[0];
}

function FindingCard({ finding, incident }: { finding: Finding; incident: Incident | undefined }): ReactNode {
  const { cluster, at } = useCluster();
  return (
    <article className={`card finding ${toneOf(finding.accepted ? 'accepted' : finding.severity)}`}>
      <div className="row">
        {finding.accepted && <Badge state="accepted" />}
        <Badge state={finding.severity} />
        <Confidence finding={finding} />
        {incident?.silenced && <Badge state="silenced" />}
        <RuleLink finding={finding} />
        {!at && <AcceptButton clusterId={cluster.id} finding={finding} />}
        {incident && (
          <Link className="button last" to={url`/incidents/${incident.id}`}>
            Open the incident <ArrowRight />
          </Link>
        )}
      </div>
      <h2>
        <Prose text={finding.summary} />
      </h2>
      <p className="muted">{finding.impact.summary}</p>
      <AcceptedNote finding={finding} />
      <AllNames names={finding.nodes} what="nodes at fault" />
      <details>
        <summary>The fix and the evidence</summary>
        <div className="columns">
          <Fix finding={finding} />
          <div className="stack">
            <Evidence finding={finding} />
          </div>
        </div>
      </details>
    </article>
  );
}

function Gaps({ gaps, open }: { gaps: NotChecked[]; open: boolean }): ReactNode {
  if (gaps.length === 0) return null;
  return (
    <details className="card gaps" open={open}>
      <summary>{count(gaps.length, 'thing')} that podpath could not check</summary>
      <ul className="evidence">
        {gaps.map(({ what, nodes, reason, collect }) => (
          <li key={`${what} ${reason} ${nodes[0]}`}>
            <b>{what}</b>
            {nodes.length > 0 && ` on ${someOf(nodes)}`}: <Prose text={reason} />.
            <small>
              <Prose text={collect} />
            </small>
          </li>
        ))}
      </ul>
    </details>
  );
}

function NoFaults({ health: { status, evaluatedAt } }: { health: Health }): ReactNode {
  return (
    <div className={`card finding ${toneOf(status)}`}>
      <h2>{status === 'healthy' ? 'Pod networking works' : 'There are too few fresh facts to judge'}</h2>
      {evaluatedAt && (
        <p className="muted">
          Judged <When time={evaluatedAt} />.
        </p>
      )}
    </div>
  );
}

export function ClusterHealth(): ReactNode {
  const { cluster, api, at } = useCluster();
  const query = useGet<Health>(`${api}/health`, { at });
  const open = useAll<Incident>('/v1/incidents', { cluster: cluster.id, status: 'open' }).data ?? [];
  return (
    <Loaded query={query}>
      {(health) => (
        <>
          {health.findings.every(({ severity }) => severity === 'info') && <NoFaults health={health} />}
          {health.findings.map((finding) => (
            <FindingCard
              key={`${finding.rule} ${finding.nodes} ${finding.summary}`}
              finding={finding}
              incident={at || finding.accepted ? undefined : incidentOf(finding, open)}
            />
          ))}
          <HeatMap findings={health.findings} />
          <Gaps gaps={health.notChecked} open={health.status === 'unknown'} />
        </>
      )}
    </Loaded>
  );
}
