<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { ShieldCheck, ShieldQuestion, ShieldX } from 'lucide-vue-next'
import { computed, ref } from 'vue'
import { api, type Shapes } from '../api'
import { moment } from '../format'
import { attempt } from '../notices'
import { t } from '../text'
import FoldRow from '../ui/FoldRow.vue'

type Answer = Shapes['ApprovalAnswer']['decision']

const props = defineProps<{ approval: Shapes['Approval']; decision?: Shapes['ApprovalResolved']['decision'] }>()
const busy = ref(false)
const choices = computed(() => Object.entries(props.approval.choices) as [Answer, string][])

async function answer(decision: Answer) {
  busy.value = true
  busy.value = await attempt(() => api('post', '/api/approvals/{id}', { id: props.approval.id }, { decision }))
}
</script>

<template>
  <FoldRow v-if="decision">
    <template #line><component :is="['once', 'session', 'always'].includes(decision) ? ShieldCheck : ShieldX" :size="14" />{{ t(`approval.${decision}`) }}</template>
    <pre class="verbatim">{{ approval.detail }}</pre>
  </FoldRow>
  <div v-else role="group" :aria-label="t('approval.title')" class="card my-2 animate-rise space-y-3 border-warn/40 p-4 shadow-xs">
    <div class="flex gap-3">
      <span class="grid size-9 shrink-0 place-items-center rounded-full bg-warn-soft text-warn"><ShieldQuestion :size="18" /></span>
      <div class="min-w-0 leading-snug">
        <p v-for="reason in approval.reasons" :key="reason" class="font-medium wrap-anywhere">{{ reason }}</p>
        <p class="hint">{{ t('approval.until', { time: moment(approval.expires_at) }) }}</p>
      </div>
    </div>
    <pre class="verbatim">{{ approval.detail }}</pre>
    <div class="flex flex-wrap gap-2">
      <AppButton v-for="[name, label] in choices" :key="name" small :look="name === 'once' ? 'accent' : 'plain'" :disabled="busy" class="h-auto! min-h-8 max-w-full whitespace-normal!" @click="answer(name)">{{ label }}</AppButton>
    </div>
  </div>
</template>
