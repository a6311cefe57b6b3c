import { TriangleAlert } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { useLocation } from 'react-router';
import { showWarnings, useWarnings } from '../api/warnings.ts';

/** They stay until the next change is made, or the reader moves on. */
export function Warnings(): ReactNode {
  const { key } = useLocation();
  useEffect(() => (key ? () => showWarnings([]) : undefined), [key]);
  return useWarnings().map((warning) => (
    <p key={warning} className="notice warn" role="status">
      <TriangleAlert />
      <span>{warning}</span>
    </p>
  ));
}
