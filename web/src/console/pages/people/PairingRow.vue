<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { UserPlus } from 'lucide-vue-next'
import { api, type Shapes } from '../../api'
import { attempt } from '../../notices'
import { t } from '../../text'
import IconTile from '../../ui/IconTile.vue'

const { pairing } = defineProps<{ pairing: Shapes['Pairing'] }>()
const emit = defineEmits<{ changed: [] }>()
const admit = (role: Shapes['PersonInfo']['role']) => attempt(() => api('post', '/api/people/{who}', { who: pairing.identity }, { role })).then(() => emit('changed'))
</script>

<template>
  <li class="row">
    <IconTile :icon="UserPlus" />
    <div class="min-w-40 flex-1">
      <p class="text-sm font-medium wrap-anywhere">{{ pairing.name || pairing.identity }}</p>
      <p class="hint wrap-anywhere">{{ pairing.identity }} · {{ t('people.code') }} <span class="font-mono font-semibold text-ink">{{ pairing.code }}</span></p>
    </div>
    <div class="ml-auto flex flex-wrap gap-1.5">
      <AppButton look="accent" small @click="admit('member')">{{ t('people.admit') }}</AppButton>
      <AppButton look="quiet" small @click="admit('blocked')">{{ t('people.block') }}</AppButton>
    </div>
  </li>
</template>
