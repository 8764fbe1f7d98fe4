<script setup lang="ts">
import type { Shapes } from '../../api'
import { t } from '../../text'
import CalloutBox from '../../ui/CalloutBox.vue'
import FoldRow from '../../ui/FoldRow.vue'

defineProps<{ detail: Shapes['SkillDetail'] }>()
</script>

<template>
  <div class="space-y-3 text-sm wrap-anywhere">
    <p>{{ detail.skill.description }}</p>
    <CalloutBox v-if="detail.changed || detail.lapsed">{{ t('skills.changed') }}</CalloutBox>
    <CalloutBox v-if="detail.skill.lacks.length">{{ t('skills.lacks', { list: detail.skill.lacks.join('; ') }) }}</CalloutBox>
    <CalloutBox v-for="(finding, at) in detail.review.findings" :key="at" bad>
      {{ finding.problem }} ({{ finding.file }}:{{ finding.line }})<span class="block font-mono text-xs">{{ finding.text }}</span>
    </CalloutBox>
    <p v-if="detail.review.domains.length" class="hint">{{ t('skills.names', { list: detail.review.domains.join(', ') }) }}</p>
    <FoldRow>
      <template #line>{{ t('skills.files', { n: detail.review.files.length }) }}</template>
      <pre class="verbatim">{{ detail.review.files.join('\n') }}</pre>
    </FoldRow>
    <pre tabindex="0" class="verbatim max-h-72 overflow-y-auto">{{ detail.body.trim() }}</pre>
  </div>
</template>
