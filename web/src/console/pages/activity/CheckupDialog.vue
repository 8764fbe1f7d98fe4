<script setup lang="ts">
import { api } from '../../api'
import { useLoad } from '../../load'
import { t } from '../../text'
import AppDialog from '../../ui/AppDialog.vue'
import LoadState from '../../ui/LoadState.vue'
import StatusBadge from '../../ui/StatusBadge.vue'

const TONES = { ok: 'good', warning: 'warn', error: 'bad' } as const

defineEmits<{ close: [] }>()
const checkup = useLoad(() => api('post', '/api/doctor'))
</script>

<template>
  <AppDialog wide :title="t('activity.checkup')" @close="$emit('close')">
    <LoadState v-slot="{ data }" :load="checkup">
      <ul class="divide-y text-sm">
        <li v-for="(check, at) in data.checks" :key="at" class="py-2.5 wrap-anywhere">
          <p class="flex items-center justify-between font-medium">{{ check.name }}<StatusBadge :tone="TONES[check.status]">{{ t(`activity.checks.${check.status}`) }}</StatusBadge></p>
          <p class="hint">{{ check.finding }} {{ check.fix }}</p>
        </li>
      </ul>
    </LoadState>
  </AppDialog>
</template>
